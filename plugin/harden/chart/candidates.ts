import { groupBy } from "../../../shared/group-by.ts";
import { isRecord, type Path, valueAt } from "../../../shared/json.ts";
import type { Chart, ChartScope } from "./chart.ts";
import { commentedPaths, pathsIn, schemaPaths } from "./declared.ts";
import { endsWith, fromText, pathText, startsWith, type ValuesPlace } from "./key.ts";
import { CONTEXT_FIELDS, type Form, type Probe } from "./markers.ts";
import { type Chain, type FileMentions, type Mention, mentionsIn, type Purpose } from "./mentions.ts";

/** A key worth probing. */
export interface CandidateKey {
  scope: ChartScope;
  /** `unknown` if neither its name nor its place in a template shows what it is for. Such keys are probed last. */
  purpose: Purpose;
  /** To be tried in this order, until one shows what the key does. */
  probes: Probe[];
}

interface Hinted {
  /** Relative to its chart or subchart. */
  path: Path;
  mentions: Mention[];
}

const CONTEXT_NAME = /securityContext|seccomp|^capabilities|sysctls|^runAs|^fsGroup|^[ug]id$|readOnlyRoot|escalation/i;
const LIST_NAME = /volumes$|mounts$|initContainers$|(?<!\/)env(s|Vars|ironment)?$/i;
const CONTEXT_WORDS = new Set([...CONTEXT_FIELDS.flatMap((field) => field.split(".")), "privileged", "seLinuxOptions"]);

function purposeByName(name: string | number = ""): Purpose | undefined {
  if (CONTEXT_NAME.test(`${name}`)) return "context";
  return LIST_NAME.test(`${name}`) ? "list" : undefined;
}

function purposeOf({ path, mentions }: Hinted): Purpose | undefined {
  const seen = mentions.filter(({ isCondition }) => !isCondition).map(({ purpose }) => purpose);
  const byPlace = (["context", "list"] as const).find((purpose) => seen.includes(purpose));
  return purposeByName(path.at(-1)) ?? byPlace ?? seen.find(Boolean);
}

/** How many maps to keep for one template. It may serve dozens of components; further maps match only by chance. */
const MOST_PARENTS = 40;

/**
 * The maps in the values that a template's relative `.name` may refer to: those that hold several of the names that it
 * uses, and empty ones that it mentions.
 */
function mapsBehind(file: FileMentions, values: unknown, maps: readonly Path[]): Path[] {
  const words = new Set(file.filter(({ isAbsolute }) => !isAbsolute).map(({ words }) => words[0]));
  const named = file.filter((each) => each.isAbsolute && !each.isPrintedWhole && !each.isCondition);
  const scored = maps.flatMap((path) => {
    const own = Object.keys(valueAt(values, path) as object);
    const shared = own.filter((word) => words.has(word)).length;
    const isNamed = (): boolean =>
      named.some((each) => each.words.length === path.length && startsWith(each.words, path));
    return (own.length === 0 ? isNamed() : shared >= Math.min(own.length / 2, 3)) ? { path, shared } : [];
  });
  return scored
    .sort((a, b) => b.shared - a.shared)
    .slice(0, MOST_PARENTS)
    .map(({ path }) => path);
}

/** Whether the path leads into an item of a list such as `env` or `volumes`. Charts print those as they are. */
function isInItem(path: Path): boolean {
  return path.some((step, index) => typeof step === "number" && purposeByName(path[index - 1]) !== undefined);
}

function likeliest({ words, bases }: Mention, parents: readonly Path[], values: unknown): readonly Path[] {
  const having = words.length > 1 ? parents.filter((path) => valueAt(values, [...path, ...words.slice(0, 1)])) : [];
  return [bases, having].find(({ length }) => length > 0) ?? parents;
}

/** Every path that the templates may read, with the mentions that suggest it. */
function hintedPaths(scope: ChartScope, values: unknown, typed: readonly Path[]): Hinted[] {
  const files = mentionsIn(scope.templates);
  const hinted = new Map<string, Hinted>();
  function hint(path: Path, mention: Mention): void {
    const entry = hinted.get(pathText(path)) ?? { path, mentions: [] };
    hinted.set(pathText(path), entry);
    entry.mentions.push(mention);
  }
  const existing = pathsIn(values).filter((path) => !isInItem(path));
  const maps = existing.filter((path) => isRecord(valueAt(values, path)));
  const declared = [...existing, ...commentedPaths(scope.valuesText), ...typed];
  const byLastWord = groupBy(declared, (path) => `${path.at(-1)}`);

  for (const file of files) {
    const parents = mapsBehind(file, values, maps);
    for (const mention of file) {
      const { words, isAbsolute } = mention;
      if (isAbsolute) hint(words, mention);
      else for (const path of byLastWord.get(`${words.at(-1)}`) ?? []) if (endsWith(path, words)) hint(path, mention);
      const purpose = purposeOf({ path: words, mentions: [mention] });
      if (isAbsolute || !purpose || purpose === "unknown") continue;
      // `.name` or `.mountPath` under `volumes:` is read from an item of some list, and is no key of its own.
      const isBlock = mention.isIndented && !CONTEXT_WORDS.has(words.at(-1) ?? "");
      if (isBlock || (purposeByName(words.at(-1)) && (words.length > 1 || !CONTEXT_WORDS.has(words[0] ?? ""))))
        for (const parent of likeliest(mention, parents, values)) hint([...parent, ...words], mention);
    }
  }
  // A chart that prints a map whole reads keys that its templates never name.
  for (const path of declared) {
    const isField = path.some((step) => CONTEXT_WORDS.has(`${step}`));
    if (purposeByName(path.at(-1)) && !isField && !hinted.has(pathText(path)))
      hinted.set(pathText(path), { path, mentions: [] });
  }
  return [...hinted.values()].filter(({ path }) => path.length > 0);
}

function contextForms(value: unknown, name: string, mayBeText: boolean): Form[] {
  if (Array.isArray(value)) return value.length === 0 ? ["list", "fields"] : ["list"];
  if (typeof value === "number" || typeof value === "boolean") return ["scalar"];
  if (isRecord(value)) return ["fields", ...(Object.keys(value).length === 0 ? ["fieldsText" as const] : [])];
  if (typeof value !== "string")
    return /^runAs|Group$|id$/i.test(name) ? ["scalar"] : ["fields", "fieldsText", "scalar"];
  const isMap = isRecord(fromText(value));
  return isMap && mayBeText
    ? ["fieldsText", ...(value ? [] : ["fields" as const])]
    : value.includes("\n")
      ? []
      : ["scalar"];
}

function listForms(value: unknown, mayBeText: boolean): Form[] {
  const text: Form[] = mayBeText ? ["listText"] : [];
  if (Array.isArray(value)) return value.length === 0 ? ["list", ...text] : ["list"];
  if (typeof value === "string") return value === "" || /^- /m.test(value) ? text : [];
  if (!isRecord(value)) return value == null ? ["list", ...text, "names"] : [];
  if (Object.keys(value).length === 0) return ["list", "names", ...text];
  return Object.values(value).some(isRecord) ? [] : ["names"];
}

function otherForms(value: unknown, mayBeText: boolean): Form[] {
  if (Array.isArray(value)) return ["list"];
  if (isRecord(value)) return ["fragment"];
  if (value == null) return mayBeText ? ["list", "fields"] : [];
  return value === "" && mayBeText ? ["listText", "fieldsText"] : [];
}

function formsOf({ path, mentions }: Hinted, purpose: Purpose, value: unknown): Form[] {
  const mayBeText = purposeByName(path.at(-1)) !== undefined || mentions.some(({ isIndented }) => isIndented);
  if (purpose === "context") return contextForms(value, `${path.at(-1)}`, mayBeText);
  if (purpose === "unknown") return otherForms(value, mayBeText);
  // An action that follows a list in the template may be printing further fields of the pod, not the list's items.
  const isPrinted = isRecord(value) && !purposeByName(path.at(-1)) && mentions.some(({ isIndented }) => isIndented);
  return [...listForms(value, mayBeText), ...(isPrinted ? ["fragment" as const] : [])];
}

const JSON_TYPES: Record<Form, string[]> = {
  fields: ["object"],
  fragment: ["object"],
  names: ["object"],
  fieldsText: ["string"],
  listText: ["string"],
  list: ["array"],
  scalar: ["integer", "number", "boolean", "string"],
  flag: ["boolean"],
};

type Switch = NonNullable<ValuesPlace["switch"]>;

/** The booleans that may keep the chart from reading a key: those inside it, then those that templates test near it. */
function switchesOf({ path, mentions }: Hinted, values: unknown): Switch[] {
  const own = valueAt(values, path);
  const children = Object.keys(isRecord(own) ? own : {}).map((word) => ({ path: [...path, word], value: true }));
  const placesOf = ({ words, isAbsolute }: Chain): Path[] =>
    isAbsolute ? [words] : [path, path.slice(0, -1)].map((base) => [...base, ...words]);
  const tested = mentions
    .flatMap(({ conditions }) => conditions.filter(({ words }) => !endsWith(path, words)))
    .flatMap((condition) => placesOf(condition).map((at) => ({ path: at, value: !condition.isNegated })));
  // In a small map, one boolean may guard all the keys, and be tested far above them in the template.
  const beside = Object.keys(valueAt(values, path.slice(0, -1)) ?? {});
  const siblings = (beside.length > 5 ? [] : beside).map((word) => ({
    path: [...path.slice(0, -1), word],
    value: true,
  }));
  const all = [...children, ...tested, ...siblings].filter(({ path: at, value }) => {
    const isUnsetChild = value && valueAt(values, at) == null && at.length === path.length + 1 && startsWith(at, path);
    return !CONTEXT_WORDS.has(`${at.at(-1)}`) && (valueAt(values, at) === !value || isUnsetChild);
  });
  return [...new Map(all.map((each) => [pathText(each.path), each])).values()].slice(0, 2);
}

/** Whether a value can be put at `path` without replacing a scalar or a list on the way. */
function hasRoom(values: unknown, path: Path): boolean {
  return path.every((step, length) => {
    const above = valueAt(values, path.slice(0, length));
    return typeof step === "number" || above == null || isRecord(above);
  });
}

function candidatesIn(scope: ChartScope, chart: Chart): CandidateKey[] {
  const subcharts = chart.scopes.filter(
    ({ prefix }) => prefix.length === scope.prefix.length + 1 && startsWith(prefix, scope.prefix),
  );
  const entries = Object.entries((valueAt(chart.values, scope.prefix) ?? {}) as object);
  const values = Object.fromEntries(
    entries.filter(([name]) => !subcharts.some(({ prefix }) => prefix.at(-1) === name)),
  );
  const typed = schemaPaths(scope.schema);
  const types = new Map(typed.map(({ path, types }) => [pathText(path), types]));
  const hinted = hintedPaths(
    scope,
    values,
    typed.map(({ path }) => path),
  );
  const parents = new Set(
    hinted.flatMap(({ path, mentions }) => (mentions.length > 0 ? pathText(path.slice(0, -1)) : [])),
  );
  const placed = (path: Path): Path => (path[0] === "global" ? path : [...scope.prefix, ...path]);

  function probesOf(each: Hinted, purpose: Purpose): Probe[] {
    const { path, mentions } = each;
    const value = valueAt(values, path) ?? (parents.has(pathText(path)) ? {} : undefined);
    const isOnlyTested = mentions.length > 0 && mentions.every(({ isCondition }) => isCondition);
    if (value === false && isOnlyTested)
      return [{ path: placed(path), form: "flag", switch: { path: placed(path), value: true } }];
    if (isOnlyTested && !isRecord(value)) return [];
    const allowed = types.get(pathText(path)) ?? [];
    const forms = formsOf(each, purpose, value).filter(
      (form) => allowed.length === 0 || JSON_TYPES[form].some((type) => allowed.includes(type)),
    );
    const switches = purpose === "unknown" ? [] : switchesOf(each, values);
    const [first, ...others] = forms.map((form): Probe => ({ path: placed(path), form }));
    if (!first) return [];
    return [first, ...switches.map((on) => ({ ...first, switch: { ...on, path: placed(on.path) } })), ...others];
  }

  // A map is worth probing if one of its fields is: the chart may print them one by one.
  const ofFields = hinted.flatMap(({ path, mentions }) => {
    const start = path.findIndex((step) => CONTEXT_WORDS.has(`${step}`));
    const isContext = start > 0 && path.slice(0, start).some((step) => purposeByName(step) === "context");
    return isContext ? { path: path.slice(0, start), mentions, field: path } : [];
  });
  const covered = new Set(ofFields.map(({ field }) => field));
  const merged = new Map<string, Hinted>();
  for (const { path, mentions } of [...hinted.filter(({ path }) => !covered.has(path)), ...ofFields]) {
    merged.set(pathText(path), { path, mentions: [...(merged.get(pathText(path))?.mentions ?? []), ...mentions] });
  }

  return [...merged.values()].flatMap((each) => {
    const isFlag = each.mentions.some(({ purpose, isCondition }) => purpose === "context" && isCondition);
    const purpose = purposeOf(each) ?? (isFlag && valueAt(values, each.path) === false ? "context" : undefined);
    if (!purpose || !hasRoom(values, each.path)) return [];
    const probes = probesOf(each, purpose).filter(({ form }) => form !== "flag" || purpose === "context");
    return probes.length > 0 ? { scope, purpose, probes } : [];
  });
}

export function candidatesOf(chart: Chart): CandidateKey[] {
  return chart.scopes.flatMap((scope) => candidatesIn(scope, chart));
}
