import type { Path } from "../../shared/json.ts";
import type { Scalar } from "./scalars.ts";

/** A value with the offset of its key or item. Aliases share their anchor's children. */
export interface Node {
  offset: number;
  value?: Scalar;
  /** A scalar's text before it was given a type. */
  text?: string;
  items?: Node[];
  entries?: Map<string, Node>;
}

/** The node at `path`, or else the nearest one above it. */
export function nearest(root: Node, path: Path): { node: Node; exact: boolean } {
  let node = root;
  for (const step of path) {
    const child = node.items ? node.items[Number(step)] : node.entries?.get(String(step));
    if (!child) return { node, exact: false };
    node = child;
  }
  return { node, exact: true };
}

/** Plain JSON that shares nothing, so that changing one use of an anchor leaves the others alone. */
export function jsonOf({ items, entries, value }: Node): unknown {
  if (!entries) return items ? items.map(jsonOf) : value;
  const record: Record<string, unknown> = {};
  entries.forEach((child, key) => {
    if (key !== "__proto__") record[key] = jsonOf(child);
    else
      Object.defineProperty(record, key, {
        value: jsonOf(child),
        enumerable: true,
        writable: true,
        configurable: true,
      });
  });
  return record;
}
