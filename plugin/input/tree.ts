import { EVENT_ID, type Event, getScalarValue, SCALAR_STYLE, type ScalarEvent } from "js-yaml";
import { type Budget, MAX_DEPTH, TOO_DEEP, TOO_EXPANDED, TOO_MANY } from "./limits.ts";
import { plainValue, type Scalar } from "./scalars.ts";
import { errorAt, type Source } from "./source.ts";

/** A value with the offset of its key or item. Aliases share their anchor's children. */
export interface Node {
  offset: number;
  value?: Scalar;
  /** A scalar's text before it was given a type. */
  text?: string;
  items?: Node[];
  entries?: Map<string, Node>;
}

/** What one use of an anchor costs. */
interface Anchored extends Budget {
  node: Node;
  height: number;
}

const QUOTE_IT = "if it is text, put it in quotes";

/** Builds each document's tree with kubectl's meaning: its scalars, its merges, and the last of two equal keys. */
export function treesOf(events: Event[], source: Source, budget: Budget): Node[] {
  const anchors = new Map<string, Anchored>();
  let index = 0;
  let deepest = 0;

  function spend(values: number, characters: number, offset: number): void {
    budget.values -= values;
    budget.characters -= characters;
    if (budget.values >= 0 && budget.characters >= 0) return;
    throw errorAt(source, offset, anchors.size > 0 ? TOO_EXPANDED : TOO_MANY);
  }

  function scalar(event: ScalarEvent): Node {
    const text = getScalarValue(source.text, event);
    const quoted = event.style === SCALAR_STYLE.SINGLE_QUOTED || event.style === SCALAR_STYLE.DOUBLE_QUOTED;
    const offset = Math.max(0, event.valueStart - Number(quoted));
    spend(1, text.length, offset);
    const tag = event.tagStart < 0 ? "" : source.text.slice(event.tagStart, event.tagEnd);
    if (tag === "!!binary") {
      const decoded = Buffer.from(text, "base64").toString();
      return { offset, value: decoded, text: decoded };
    }
    const typed = tag ? /^!!(int|float|bool|null)$/.test(tag) : event.style === SCALAR_STYLE.PLAIN;
    return { offset, value: typed ? plainValue(text) : text, text };
  }

  function alias(start: number, end: number, depth: number): Node {
    const anchored = anchors.get(source.text.slice(start, end));
    if (!anchored)
      throw errorAt(source, start - 1, `"*" starts an alias, and no finished anchor has its name; ${QUOTE_IT}`);
    spend(anchored.values, anchored.characters, start - 1);
    deepest = Math.max(deepest, depth + anchored.height);
    if (deepest > MAX_DEPTH) throw errorAt(source, start - 1, TOO_DEEP);
    return { ...anchored.node, offset: start - 1 };
  }

  function merge(entries: Map<string, Node>, from: Node): void {
    // Of several maps the first wins.
    for (const map of from.items?.toReversed() ?? [from]) {
      if (!map.entries) throw errorAt(source, from.offset, '"<<" takes a map or a list of maps');
      for (const [key, node] of map.entries) entries.set(key, node);
    }
  }

  function mapping(offset: number, depth: number): Node {
    const entries = new Map<string, Node>();
    for (let event = events[index]; event?.type !== EVENT_ID.POP; event = events[index]) {
      const key = next(depth + 1);
      if (key.value === undefined) {
        throw errorAt(
          source,
          key.offset,
          `a key cannot be a map or a list; fill in a {{ template }} first, or ${QUOTE_IT}`,
        );
      }
      if (key.value === null) throw errorAt(source, key.offset || offset, `a key cannot be null; ${QUOTE_IT}`);
      const node = next(depth + 1);
      node.offset = key.offset;
      if (key.value === "<<" && event?.type === EVENT_ID.SCALAR && event.style === SCALAR_STYLE.PLAIN)
        merge(entries, node);
      else entries.set(String(key.value), node);
    }
    index++;
    return { offset, entries };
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
    const { values, characters } = budget;
    const deepestBefore = deepest;
    deepest = depth;
    let node: Node;
    if (event.type === EVENT_ID.SCALAR) node = scalar(event);
    else {
      spend(1, 0, event.start);
      node = (event.type === EVENT_ID.MAPPING ? mapping : sequence)(event.start, depth);
    }
    if (event.anchorStart >= 0) {
      const cost = { values: values - budget.values, characters: characters - budget.characters };
      anchors.set(source.text.slice(event.anchorStart, event.anchorEnd), { ...cost, node, height: deepest - depth });
    }
    deepest = Math.max(deepest, deepestBefore);
    return node;
  }

  const trees: Node[] = [];
  while (events[index++]?.type === EVENT_ID.DOCUMENT) {
    trees.push(next(0));
    index++;
  }
  return trees;
}

/** Plain JSON that shares nothing, so that changing one use of an anchor leaves the others alone. */
export function jsonOf(node: Node, source: Source): unknown {
  if (node.items) return node.items.map((item) => jsonOf(item, source));
  if (!node.entries) {
    if (Number.isNaN(node.value)) throw errorAt(source, node.offset, `JSON has no infinity and no NaN; ${QUOTE_IT}`);
    return node.value;
  }
  const record: Record<string, unknown> = {};
  for (const [key, child] of node.entries) {
    const value = jsonOf(child, source);
    if (key !== "__proto__") record[key] = value;
    else Object.defineProperty(record, key, { value, enumerable: true, writable: true, configurable: true });
  }
  return record;
}
