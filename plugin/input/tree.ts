import { EVENT_ID, SCALAR_STYLE } from "js-yaml";
import { type Budget, MAX_DEPTH, TOO_DEEP, TOO_EXPANDED } from "./limits.ts";
import type { Node } from "./node.ts";
import { scalarNode, type WarnAt } from "./scalar-node.ts";
import { errorAt, type Source } from "./source.ts";
import { parseSource } from "./syntax.ts";
import { QUOTE_IT, TEMPLATE } from "./syntax-errors.ts";

export interface Trees {
  roots: Node[];
  /** What the nodes' offsets refer to. */
  source: Source;
}

/** An anchor's node, and what each use of it costs. */
interface Anchored extends Omit<Budget, "lines"> {
  node: Node;
  height: number;
}

/** Builds a document's tree with kubectl's meaning: its scalars, its merges, and the last of two equal keys. */
export function treesOf(
  part: Source,
  budget: Budget,
  warn: (source: Source, ...what: Parameters<WarnAt>) => void,
): Trees {
  const { events, source } = parseSource(part);
  const warnAt: WarnAt = (offset, problem) => warn(source, offset, problem);
  const anchors = new Map<string, Anchored>();
  // Running totals of the expanded document, which measure an anchor without expanding it.
  let [entries, characters, deepest] = [0, 0, 0];
  let index = 0;

  function alias(start: number, end: number, depth: number): Node {
    const anchored = anchors.get(source.text.slice(start, end));
    const offset = start - 1;
    if (!anchored)
      throw errorAt(source, offset, `"*" starts an alias, and no anchor that ends above it has its name; ${QUOTE_IT}`);
    entries += anchored.entries;
    characters += anchored.characters;
    budget.entries -= anchored.entries;
    budget.characters -= anchored.characters;
    deepest = Math.max(deepest, depth + anchored.height);
    if (budget.entries < 0 || budget.characters < 0) throw errorAt(source, offset, TOO_EXPANDED);
    if (deepest > MAX_DEPTH) throw errorAt(source, offset, TOO_DEEP);
    return { ...anchored.node, offset };
  }

  function merge(into: Map<string, Node>, from: Node): void {
    // Of several maps the first wins.
    for (const map of from.items?.toReversed() ?? [from]) {
      if (!map.entries) throw errorAt(source, from.offset, '"<<" takes a map or a list of maps');
      for (const [key, node] of map.entries) into.set(key, node);
    }
  }

  function mapping(offset: number, depth: number): Node {
    const children = new Map<string, Node>();
    let merged = false;
    for (let event = events[index]; event?.type !== EVENT_ID.POP; event = events[index]) {
      const key = next(depth + 1);
      if (key.entries && source.text.startsWith("{{", offset)) throw errorAt(source, offset, TEMPLATE);
      if (key.value == null)
        throw errorAt(source, key.offset || offset, `a key cannot be null, a map or a list; ${QUOTE_IT}`);
      const node = next(depth + 1);
      const name = String(key.value);
      node.offset = key.offset;
      if (name === "<<" && event?.type === EVENT_ID.SCALAR && event.style === SCALAR_STYLE.PLAIN) {
        merge(children, node);
        merged = true;
        continue;
      }
      if (key.text !== undefined && key.text !== name)
        warnAt(key.offset, `this key is read as ${name}; put it in quotes`);
      if (!merged && children.has(name)) {
        warnAt(
          key.offset,
          `this key is repeated, and only its last value counts${depth ? "" : '; is a "---" missing?'}`,
        );
      }
      children.set(name, node);
    }
    index++;
    return { offset, entries: children };
  }

  function sequence(offset: number, depth: number): Node {
    const items: Node[] = [];
    while (events[index]?.type !== EVENT_ID.POP) {
      const item = next(depth + 1);
      item.offset ||= offset;
      items.push(item);
    }
    index++;
    return { offset, items };
  }

  function next(depth: number): Node {
    const event = events[index++];
    if (!event || event.type === EVENT_ID.POP || event.type === EVENT_ID.DOCUMENT) throw new Error("no YAML node");
    if (event.type === EVENT_ID.ALIAS) return alias(event.anchorStart, event.anchorEnd, depth);
    const entriesBefore = entries++;
    const charactersBefore = characters;
    const deepestBefore = deepest;
    deepest = depth;
    const node =
      event.type === EVENT_ID.SCALAR
        ? scalarNode(event, source, warnAt)
        : (event.type === EVENT_ID.MAPPING ? mapping : sequence)(event.start, depth);
    characters += node.text?.length ?? 0;
    if (event.anchorStart >= 0) {
      const cost = { entries: entries - entriesBefore, characters: characters - charactersBefore };
      anchors.set(source.text.slice(event.anchorStart, event.anchorEnd), { ...cost, node, height: deepest - depth });
    }
    deepest = Math.max(deepest, deepestBefore);
    return node;
  }

  const roots: Node[] = [];
  for (; events[index++]?.type === EVENT_ID.DOCUMENT; index++) roots.push(next(0));
  return { roots, source };
}
