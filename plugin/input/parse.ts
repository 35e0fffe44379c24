import type { Path } from "../../shared/json.ts";
import { InputError } from "../errors.ts";
import type { Document } from "./document.ts";
import { type Budget, fullBudget } from "./limits.ts";
import { objectsIn } from "./objects.ts";
import { position, type Source } from "./source.ts";
import { splitDocuments } from "./split.ts";
import { eventsOf } from "./syntax.ts";
import { jsonOf, type Node, treesOf } from "./tree.ts";

export interface Origin {
  file: string;
  directory: string;
}

/** The node at `path`, or else the nearest one above it. */
function nearest(root: Node, path: Path): { node: Node; exact: boolean } {
  let node = root;
  for (const step of path) {
    const child = node.items ? node.items[Number(step)] : node.entries?.get(String(step));
    if (!child) return { node, exact: false };
    node = child;
  }
  return { node, exact: true };
}

function documentsIn(source: Source, directory: string, budget: Budget, problems: string[]): Document[] {
  // Most documents are never asked for a position, so their trees are not kept but built again.
  let kept: Node[] | undefined;
  const find = (index: number, path: Path): ReturnType<typeof nearest> => {
    kept ??= treesOf(eventsOf(source), source, fullBudget());
    return nearest(kept[index] ?? { offset: 0 }, path);
  };
  const values = treesOf(eventsOf(source), source, budget).map((tree) => jsonOf(tree, source));
  return values.flatMap((value, index) => {
    const locate = (path: Path): string => position(source, find(index, path).node.offset);
    const found = objectsIn(value, [], (path, problem) => problems.push(`${locate(path)}: ${problem}`));
    return found.map(({ object, path: base }) => ({
      object,
      directory,
      locate: (path: Path = []) => locate([...base, ...path]),
      sourceText(path: Path): string | undefined {
        const { node, exact } = find(index, [...base, ...path]);
        return exact ? node.text : undefined;
      },
    }));
  });
}

/** Reads YAML or JSON as kubectl does. Files that share a `budget` share the limits. */
export function parseDocuments(text: string, origin: Origin, budget: Budget = fullBudget()): Document[] {
  const problems: string[] = [];
  const documents: Document[] = [];
  for (const source of splitDocuments(text.replace(/^\uFEFF/, "").replace(/\r\n?/g, "\n"), origin.file)) {
    for (const document of documentsIn(source, origin.directory, budget, problems)) documents.push(document);
  }
  if (problems.length > 0) throw new InputError(problems.join("\n"));
  return documents;
}
