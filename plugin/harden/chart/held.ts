import { containersOf, isCopier } from "../../../shared/defaults/pod.ts";
import { isRecord, valueAt } from "../../../shared/json.ts";
import { isKind } from "../../../shared/kube/objects.ts";
import { dataOf, textOf } from "../../../shared/kube/secret-data.ts";
import { OUR_VOLUMES } from "../../../shared/policy/policy.ts";
import type { Chart } from "./chart.ts";
import type { GapCause } from "./gap.ts";
import { fromText, type Key, pathText, restatedPath } from "./key.ts";
import { chartPodsOf } from "./pods.ts";

// To add to a list, values have to repeat all of it. They go into Git and are reused for other releases and versions,
// so this finds the lists that must not be repeated.

interface Identity {
  /** None for a chart that is not installed, whose release has no name yet. */
  release?: string;
  namespace: string;
}

const SECRET_NAME = /pass|pw(d|\b)|secret|token|key|cred|auth|salt|private|dsn|licen[cs]e/i;
/** Fields that name a secret or say where it is, and so do not hold one. */
const REFERENCE = /(name|ref|path|file|dir|class)$|^(key|secret)$/i;
/** Text that looks secret: a login in a URL, a long mix of letters and digits, a PEM block, or "password=...". */
const SECRET_TEXT = /:\/\/[^/\s]*@|(?=[a-z]*\d)(?=\d*[a-z])[a-z\d]{12}|-----BEGIN|(pass|secret|token|key)[\w-]*[= ]\S/i;

/** Each scalar, with the name that it goes by: a variable's own, or else its field's. Our own items are left out. */
function scalarsIn(value: unknown, name = ""): { name: string; text: string }[] {
  if (Array.isArray(value)) return value.flatMap((item) => scalarsIn(item, name));
  if (!isRecord(value)) return value == null || typeof value === "boolean" ? [] : [{ name, text: String(value) }];
  if (String(value.name).startsWith(OUR_VOLUMES)) return [];
  return Object.entries(value).flatMap(([field, child]) =>
    scalarsIn(child, field === "value" ? `${value.name} value` : field),
  );
}

function withoutActions(text: string): string {
  return text.replace(/\{\{.*?\}\}/gs, "");
}

function hasWord(text: string, word: string | undefined): boolean {
  const padded = (words: string): string => ` ${words.replace(/[^a-z\d]+/gi, " ")} `;
  return word !== undefined && padded(text).includes(padded(word));
}

function secretsOf({ base }: Chart): string[] {
  return base
    .map(({ object }) => object)
    .filter((object) => isKind(object, "Secret"))
    .flatMap((secret) => [
      ...[...dataOf(secret).keys()].map((key) => textOf(secret, key)),
      ...Object.values(secret.stringData ?? {}),
    ])
    .filter((text) => typeof text === "string" && text.length >= 4);
}

/** The keys that cannot be written without repeating a secret, the release's name, the namespace or an image. */
export function heldKeys(chart: Chart, keys: readonly Key[], { release, namespace }: Identity): Map<Key, GapCause> {
  const secrets = secretsOf(chart);
  const containers = chartPodsOf(chart.base).flatMap(({ template }) => containersOf(template.spec));
  const images = containers.flatMap((container) => (isCopier(container) ? [] : (container.image ?? [])));

  function whatIsIn(held: unknown): Extract<GapCause, { type: "held" }>["what"] | undefined {
    const parsed = typeof held === "string" ? fromText(withoutActions(held)) : held;
    // Text that cannot be parsed, or has a setting in a comment, may hold a secret.
    if (typeof held === "string" && (parsed === undefined || /(^|\s)#.*[:=]/.test(held))) return "a secret";
    const scalars = scalarsIn(parsed)
      .map(({ name, text }) => ({ name, text: withoutActions(text) }))
      .filter(({ text }) => /\w/.test(text));
    const isSecret = ({ name, text }: (typeof scalars)[number]): boolean =>
      (SECRET_NAME.test(name) && !REFERENCE.test(name) && !/^(true|false|\/[\w./-]*)$/.test(text)) ||
      SECRET_TEXT.test(text) ||
      (!REFERENCE.test(name) && secrets.some((secret) => text.includes(secret)));
    if (scalars.some(({ name, text }) => /^(image|repository|tag)$/.test(name) || images.includes(text)))
      return "an image";
    if (scalars.some(isSecret)) return "a secret";
    if (scalars.some(({ text }) => hasWord(text, release))) return "the release's name";
    return scalars.some(({ text }) => hasWord(text, namespace)) ? "the namespace" : undefined;
  }

  return new Map(
    keys.flatMap((key): [Key, GapCause][] => {
      const path = restatedPath(key);
      const what = path && whatIsIn(valueAt(chart.values, path));
      return path && what ? [[key, { type: "held", key: pathText(path), what }]] : [];
    }),
  );
}
