import type { Path } from "../../shared/json.ts";
import { InputError } from "../app/errors.ts";
import type { Document } from "./document.ts";
import { type Budget, charge, fullBudget, MAX_OBJECT_LEVELS, TOO_MUCH_NESTING } from "./limits.ts";
import { objectsIn } from "./objects.ts";
import { errorAt, placeOf, positionAt, type Source, splitDocuments, wholeFile } from "./source.ts";
import { jsonOf, type Node, parseTrees } from "./tree.ts";

export interface Origin extends Pick<Document, "directory" | "isRemote"> {
  file: string;
}

/** What the files of one command share. */
export interface ParseOptions {
  budget?: Budget;
  /** Called for what kubectl accepts too, but the author hardly meant. */
  warn?(text: string): void;
  /** Refuses two objects that lack a "---" between them. kubectl and Helm drop the first, which `apply` would prune. */
  keepsEveryObject?: boolean;
  /** For input that wraps its objects in something other than a List. */
  findObjects?: typeof objectsIn;
}

/** Of a file's errors, and of its warnings. */
const MAX_SHOWN = 20;

/** What Helm 4.2.1 prints before a chart from a registry, with a note if the chart's version has a "+". */
const HELM_PULLED =
  /^Pulled: \S+\nDigest: \w+:\w+\n(\S+ contains an underscore\.\n((?!---).*\n){0,20})?(?=\n*(---|(?![\s\S])))/gm;

/** The text without a BOM, CRs or Helm's "Pulled:" lines. Each line keeps its number. */
function cleaned(text: string): string {
  const plain = text.replace(/^\uFEFF/, "").replace(/\r\n?/g, "\n");
  return plain.replace(HELM_PULLED, (lines) => lines.replace(/.+/g, ""));
}

/** The nodes on the way to `path`, as far as they exist. */
function nodesAlong(node: Node, [step, ...rest]: Path): Node[] {
  const child = step === undefined ? undefined : (node.items?.[Number(step)] ?? node.entries?.get(String(step)));
  return child ? [node, ...nodesAlong(child, rest)] : [node];
}

/** Reads YAML or JSON as kubectl does. */
export function parseDocuments(text: string, origin: Origin, options: ParseOptions = {}): Document[] {
  const { file, directory, isRemote } = origin;
  const { budget = fullBudget(), findObjects = objectsIn } = options;
  const documents: Document[] = [];
  const problems: string[] = [];
  let warnings = 0;

  function warn(warning: () => string): void {
    if (warnings++ < MAX_SHOWN) options.warn?.(warning());
  }

  function addObjects(root: Node, source: Source): void {
    const nodeAt = (path: Path): Node => nodesAlong(root, path).at(-1) ?? root;

    function report(path: Path, problem: string): void {
      problems.push(`${placeOf(source, nodeAt(path).offset)}: ${problem}`);
      if (problems.length >= MAX_SHOWN) throw new InputError("(there may be more)");
    }

    if (options.keepsEveryObject && root.replacedAt !== undefined)
      throw errorAt(source, root.replacedAt, 'this object would replace the one above it; put a "---" between them');
    for (const { object, path: base } of findObjects(jsonOf(root), [], report)) {
      if (nodeAt(base).size.levels > MAX_OBJECT_LEVELS) report(base, TOO_MUCH_NESTING);
      documents.push({
        object,
        directory,
        isRemote,
        locate: (path = []) => placeOf(source, nodeAt([...base, ...path]).offset),
        position: (path) => positionAt(source, nodeAt([...base, ...path]).offset),
        sourceText: (path) => nodesAlong(root, [...base, ...path])[base.length + path.length]?.text,
      });
    }
  }

  charge(budget, wholeFile(file, text));
  try {
    for (const part of splitDocuments(wholeFile(file, cleaned(text)))) {
      for (const [root, source] of parseTrees(part, budget, warn)) addObjects(root, source);
    }
  } catch (error) {
    if (!(error instanceof InputError)) throw error;
    problems.push(error.message);
  }
  if (problems.length > 0) throw new InputError(problems.join("\n"));
  return documents;
}
