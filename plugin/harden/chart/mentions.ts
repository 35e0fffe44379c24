// Reads a chart's templates for hints on which values to probe first. A wrong hint costs a render and nothing else.

/**
 * What a value may be for: a security context, one of a pod's lists, or something that the template's text does not
 * show.
 */
export type Purpose = "context" | "list" | "unknown";

/**
 * A reference in a template: absolute, as `.Values.a.b`, or relative, as `.b`, to a value that only a render could
 * tell.
 */
export interface Chain {
  words: string[];
  isAbsolute: boolean;
}

interface TemplateCondition extends Chain {
  isNegated: boolean;
}

export interface Mention extends Chain {
  /** The purpose of the field that it is printed in. None for any other field, or for a mere condition. */
  purpose?: Purpose;
  /** Whether the template may print it as a block of text. */
  isIndented: boolean;
  isCondition: boolean;
  /** Whether it is printed as it is, so that the template reads no field of it. */
  isPrintedWhole: boolean;
  /** The conditions that the template tests within a few lines of it. */
  conditions: TemplateCondition[];
  /** The values that a relative reference may start from, going by its line and the variables in it. */
  bases: string[][];
}

/** The mentions of one template file. */
export type FileMentions = Mention[];

const CHAIN = /(?<![\w"'/.-])(?:\$\w*)?((?:\.[A-Za-z_]\w*)+)((?:\s+"[\w./-]+")*)/g;
const QUOTED_CHAIN = /\b(?:dig|pluck|(?:index|get) +(?:\$\w*|\.|\([^()]*\)))((?:\s+"[\w./-]+")+)/g;
const FIELD = /^\s*(?:- )?"?([\w./-]+)"?:(.*)/;
const ACTION = /^\s*\{\{/;
const CONDITION = /^\s*\{\{-?\s*(else )?if\b/;
const OPENS_BLOCK = /^\s*\{\{-?\s*(else )?(if|with|range)\b/;
const SETS_VARIABLE = /^\s*\{\{-?\s*(\$\w+)\s*:?=/;
const PRINTS_BLOCK = /indent|toYaml|\b(include|template|tpl)\b/;
const PURPOSES = new Map<string, Purpose>([
  ["securityContext", "context"],
  ...["volumes", "volumeMounts", "initContainers", "env"].map((field): [string, Purpose] => [field, "list"]),
  ...["spec", "template", "containers"].map((field): [string, Purpose] => [field, "unknown"]),
]);

function quotedWords(text: string): string[] {
  return text.match(/[\w./-]+/g) ?? [];
}

function chainsIn(line: string): Chain[] {
  const isIndexed = /\b(index|get)\b/.test(line);
  const dotted = [...line.matchAll(CHAIN)].map(([, fields = "", quoted = ""]) => {
    const words = [...fields.slice(1).split("."), ...(isIndexed ? quotedWords(quoted) : [])];
    const start = words.lastIndexOf("Values");
    return { words: words.slice(start + 1), isAbsolute: start >= 0 };
  });
  const quoted = [...line.matchAll(QUOTED_CHAIN)].map(([, text = ""]) => ({
    words: quotedWords(text),
    isAbsolute: false,
  }));
  const isBuiltIn = ({ words: [first = ""], isAbsolute }: Chain): boolean =>
    !isAbsolute && /^(Release|Chart|Capabilities|Files|Template)$/.test(first);
  return [...dotted, ...quoted].filter((chain) => !isBuiltIn(chain));
}

interface OpenField {
  indent: number;
  name: string;
}

/**
 * The purpose of an action on a line of its own: that of the enclosing field, going by the `indent` that it asks for.
 */
function purposeOfAction(line: string, open: readonly OpenField[]): Purpose | undefined {
  const depth = Number(/indent \$?(\d+)/.exec(line)?.[1] ?? Infinity);
  // A list's items may be as deep as its name, and no deeper.
  const around = open.filter(
    ({ indent, name }) => indent < depth || (indent === depth && PURPOSES.get(name) === "list"),
  );
  if (around.some(({ name }) => name === "securityContext")) return "context";
  const innermost = around.at(-1);
  const purpose = innermost ? PURPOSES.get(innermost.name) : "unknown";
  return purpose !== "unknown" || PRINTS_BLOCK.test(line) ? purpose : undefined;
}

/** The purpose of each line, going by the fields that enclose it. */
function purposesOf(lines: readonly string[]): (Purpose | undefined)[] {
  let open: OpenField[] = [];
  const printed = lines.map((line) => {
    if (/\{\{-?\s*define\b/.test(line)) open = [];
    if (ACTION.test(line)) return purposeOfAction(line, open);
    const [, name = "", rest = ""] = FIELD.exec(line) ?? [];
    const indent = line.search(/[^\s-]/);
    const around = open.filter((field) => field.indent < indent);
    open = name && /^\s*($|#)/.test(rest) ? [...around, { indent, name }] : around;
    if (around.some((field) => field.name === "securityContext")) return "context";
    return PURPOSES.get(name);
  });
  // `with`, `if` and `range` take the purpose of what they enclose. A `range` may write a list's items field by field.
  return lines.map((line, at) => {
    if (!OPENS_BLOCK.test(line) || PRINTS_BLOCK.test(line)) return printed[at];
    const next = lines.findIndex((each, index) => index > at && !OPENS_BLOCK.test(each) && !SETS_VARIABLE.test(each));
    const writesItems = /\brange\b/.test(line) && /^\s*- (name|mountPath)/.test(lines[next] ?? "");
    return printed[next] ?? (writesItems ? "list" : undefined);
  });
}

/** The named templates and the variables that a line uses. */
function namesUsedIn(line: string): string[] {
  return [...line.matchAll(/\b(?:include|template)\s+"([^"]+)"|\$\w+/g)].map(([variable, name]) => name ?? variable);
}

interface Line {
  text: string;
  purpose?: Purpose;
  /**
   * The variable that the line sets, or the named template that it belongs to, if its purpose depends on where that is
   * used.
   */
  gives?: string;
}

function linesOf(template: string, file: number): Line[] {
  const lines = template
    .replace(/\{\{-?\s*\/\*.*?\*\/\s*-?\}\}/gs, "")
    .split(/\r?\n/)
    .filter((line) => !/^\s*(#|$)/.test(line));
  const purposes = purposesOf(lines);
  let defined: string | undefined;
  let hasFields = false;
  return lines.map((text, at) => {
    const opened = /\bdefine\s+"([^"]+)"/.exec(text)?.[1];
    defined = opened ?? defined;
    hasFields = !opened && (hasFields || /^\s*[\w-]+:\s*$/.test(text));
    const variable = SETS_VARIABLE.exec(text)?.[1];
    if (variable) return { text, gives: `${file}${variable}` };
    const isAtTop = defined && !hasFields && (purposes[at] ?? "unknown") === "unknown";
    return isAtTop ? { text, gives: defined } : { text, purpose: purposes[at] };
  });
}

/** Gives the lines of each named template and variable the purpose of the place where it is used. */
function spreadPurposes(files: Line[][]): void {
  const used = new Map<string | undefined, Purpose>();
  for (let depth = 0; depth < 4; depth++) {
    for (const [file, lines] of files.entries()) {
      for (const line of lines) {
        const given = used.get(line.gives);
        // In a list, a plain field belongs to an item, so its value is not a list itself.
        if (line.gives) line.purpose = given === "context" || ACTION.test(line.text) ? given : undefined;
        if (line.purpose === undefined || CONDITION.test(line.text)) continue;
        for (const name of namesUsedIn(line.text).map((each) => (each.startsWith("$") ? `${file}${each}` : each))) {
          if ((used.get(name) ?? "unknown") === "unknown") used.set(name, line.purpose);
        }
      }
    }
  }
}

function conditionsIn({ text }: Line): TemplateCondition[] {
  return CONDITION.test(text) ? chainsIn(text).map((chain) => ({ ...chain, isNegated: /\bnot\b/.test(text) })) : [];
}

function basesAt(lines: readonly Line[], at: number): string[][] {
  const text = lines[at]?.text ?? "";
  const above = lines.slice(0, at).map((line) => line.text);
  const setters = namesUsedIn(text).map((name) => above.findLast((line) => SETS_VARIABLE.exec(line)?.[1] === name));
  return [text, ...setters]
    .flatMap((line) => chainsIn(line ?? ""))
    .flatMap(({ words, isAbsolute }) => (isAbsolute ? [words] : []));
}

/** The references to values in each template that may have to do with a pod. */
export function mentionsIn(templates: readonly string[]): FileMentions[] {
  const files = templates.filter((text) => /\b(define|containers)\b/.test(text)).map(linesOf);
  spreadPurposes(files);
  return files.map((lines) =>
    lines.flatMap(({ text, purpose }, at) => {
      const isIndented = lines.slice(at, at + 3).some((line) => /indent|\btpl\b|fromYaml/.test(line.text));
      const conditions = lines.slice(Math.max(0, at - 4), at + 2).flatMap(conditionsIn);
      const isCondition = CONDITION.test(text);
      const isPrintedWhole =
        /to(Yaml|Json)/.test(text) || lines.slice(at, at + 3).some((line) => /to(Yaml|Json) \.\W/.test(line.text));
      const chains = chainsIn(text);
      const bases = chains.every(({ isAbsolute }) => isAbsolute) ? [] : basesAt(lines, at);
      return chains.map((chain) => ({ ...chain, purpose, isIndented, isCondition, isPrintedWhole, conditions, bases }));
    }),
  );
}

/** The expressions that the templates print after `image:`, except those that use a template's local variable. */
export function imageExpressionsIn(templates: readonly string[]): string[] {
  const lines = templates.flatMap((text) => [...text.matchAll(/^\s*(?:- )?image: *["']?(.*\{\{.*?)["']?\s*$/gm)]);
  const expressions = lines.map(([, text = ""]) => text.replace(/\s*\|\s*s?quote\b/g, ""));
  return [...new Set(expressions)].filter((text) => !/\$\w/.test(text));
}
