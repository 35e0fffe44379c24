import type { Path } from "../json.ts";
import type { PodLike } from "./context.ts";
import type { Decision } from "./decision.ts";

type Node = Record<string | number, unknown>;

interface Operation<At = Path> {
  op: "add" | "remove";
  path: At;
  value?: unknown;
}

function holds(node: unknown, key: string | number): node is Node {
  return typeof node === "object" && node !== null && Array.isArray(node) === (typeof key === "number");
}

function wrap(key: string | number, value: unknown): Node {
  const node = (typeof key === "number" ? [] : {}) as Node;
  node[key] = value;
  return node;
}

function copyOf(node: Node): Node {
  if (Array.isArray(node)) return node.slice() as unknown as Node;
  // V8 is several times slower to add a key to a spread copy, but only spreading keeps a key named __proto__.
  return Object.hasOwn(node, "__proto__") ? { ...node } : Object.assign({}, node);
}

/** Edits a JSON document without touching it: only the maps and lists on the way to a change are copied, once. */
export class Editor<Root extends object> {
  root: Root;
  /**
   * The JSON Patch from the original to `root`. A write inside a value that was added earlier is merged into that
   * operation.
   */
  readonly operations: Operation[] = [];
  /** The copies that may be changed in place, each with whether it is part of an operation's value. */
  private readonly owned = new Map<unknown, boolean>();

  constructor(original: Root) {
    this.root = original;
  }

  /** Sets a key or inserts an item, making absent and null parents. False if a parent has the wrong type. */
  add(path: Path, value: unknown): boolean {
    const [parent, depth] = this.descend(path);
    if (!parent) return false;
    let carried = value;
    for (let below = path.length - 1; below > depth; below--) {
      carried = wrap(path[below] as string | number, carried);
      this.owned.set(carried, true);
    }
    const key = path[depth] as string | number;
    if (Array.isArray(parent)) parent.splice(key as number, 0, carried);
    else parent[key] = carried;
    if (!this.owned.get(parent)) this.operations.push({ op: "add", path: path.slice(0, depth + 1), value: carried });
    return true;
  }

  /** Takes out a key or an item, and returns its value. */
  remove(path: Path): unknown {
    const [parent, depth] = this.descend(path);
    if (!parent || depth < path.length - 1) return undefined;
    if (!this.owned.get(parent)) this.operations.push({ op: "remove", path });
    const key = path[depth] as string | number;
    if (Array.isArray(parent)) return parent.splice(key as number, 1)[0];
    const value = parent[key];
    delete parent[key];
    return value;
  }

  /** The deepest parent that exists on the path, made writable, and the index of its key in the path. */
  private descend(path: Path): [Node | undefined, number] {
    if (!this.owned.has(this.root)) this.root = this.own(this.root as Node, false) as Root;
    let node = this.root as Node;
    let depth = 0;
    for (; depth < path.length - 1; depth++) {
      const key = path[depth] as string | number;
      const child = node[key];
      if (child === undefined || child === null) break;
      if (!holds(child, path[depth + 1] as string | number)) return [undefined, depth];
      const writable = this.owned.has(child) ? child : this.own(child, this.owned.get(node) === true);
      if (writable !== child) node[key] = writable;
      node = writable;
    }
    return [node, depth];
  }

  private own(node: Node, isCarried: boolean): Node {
    const copy = copyOf(node);
    this.owned.set(copy, isCarried);
    return copy;
  }
}

const SPECIAL = /[~/]/;

function pointer(path: Path): string {
  let text = "";
  for (const key of path) {
    text += `/${typeof key === "string" && SPECIAL.test(key) ? key.replaceAll("~", "~0").replaceAll("/", "~1") : key}`;
  }
  return text;
}

/** The JSON Patch that carries out the decisions on the pod that they were made for. Empty if nothing changes. */
export function toPatch(pod: PodLike, decisions: readonly Decision[]): Operation<string>[] {
  const editor = new Editor(pod);
  for (const { action, path, value } of decisions) {
    if (action === "add") editor.add(path, value);
    else if (action === "remove") editor.remove(path);
  }
  return editor.operations.map(({ op, path, value }) =>
    op === "add" ? { op, path: pointer(path), value } : { op, path: pointer(path) },
  );
}
