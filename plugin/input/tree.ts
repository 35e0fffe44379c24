// js-yaml's own constructor keeps neither positions nor source text, and lets aliases expand without limit.
import { EVENT_ID, getScalarValue, NOT_RESOLVED, SCALAR_STYLE, type ScalarEvent } from "js-yaml";
import { type Budget, MAX_DEPTH, MAX_SCALAR_LENGTH, TOO_DEEP, TOO_EXPANDED, TOO_MUCH_NESTING } from "./limits.ts";
import { CORE_TAG, KUBECTL_SCHEMA } from "./scalars.ts";
import { errorAt, placeOf, type Source } from "./source.ts";
import { ODD_SPACE, oddSpaceProblem, parseSource, QUOTE_IT, TEMPLATE } from "./syntax.ts";

/** A value with the offset of its key or item. Aliases share their anchor's children. */
export interface Node {
  offset: number;
  value?: unknown;
  /** A scalar's text before it was given a type. */
  text?: string;
  items?: Node[];
  entries?: Map<string, Node>;
  /** In a document that lacks a "---" between two objects: the offset at which the second replaces the first. */
  replacedAt?: number;
  /** Its size with aliases expanded, which is known without expanding them. */
  size: { nodes: number; characters: number; depth: number; lines: number; levels: number };
}

/** An unusual space character at a place where an ordinary space would have been YAML's indentation or separator. */
const ODD_LAYOUT = new RegExp(`(?<=^-?|^[\\w./-]+:)${ODD_SPACE.source}|${ODD_SPACE.source}$`);
const CURLY_QUOTED = /^[‘“„].*[’”“]$/s;

function sizeOf(text = ""): Node["size"] {
  const lines = text.includes("\n") ? text.split("\n").length : 1;
  return { nodes: 1, characters: text.length, depth: 0, lines, levels: 0 };
}

function addChild({ size }: Node, child: Node): Node {
  size.nodes += child.size.nodes;
  size.characters += child.size.characters;
  size.lines += child.size.lines;
  size.levels += child.size.levels + child.size.lines;
  size.depth = Math.max(size.depth, child.size.depth + 1);
  return child;
}

/** Plain JSON that shares nothing, so that changing one use of an anchor leaves the others alone. */
export function jsonOf({ items, entries, value }: Node): unknown {
  if (!entries) return items ? items.map(jsonOf) : value;
  // Several times faster than Object.fromEntries. A computed key makes "__proto__" a field like any other.
  let map: Record<string, unknown> = {};
  entries.forEach((child, key) => {
    if (key === "__proto__") map = { ...map, [key]: jsonOf(child) };
    else map[key] = jsonOf(child);
  });
  return map;
}

/** The part of an object's identity that a top-level key holds: its kind, or its namespace and name. */
function identityIn(key: string, { value, entries }: Node): unknown {
  if (key === "metadata") return `${entries?.get("namespace")?.value}/${entries?.get("name")?.value}`;
  return key === "kind" ? value : undefined;
}

/** Builds a document's tree with kubectl's meaning: its scalars, its merges, and the last of two equal keys. */
export function parseTrees(part: Source, budget: Budget, warn: (text: () => string) => void): [Node, Source][] {
  const { events, source } = parseSource(part);
  const anchors = new Map<string, Node>();
  let index = 0;

  function warnAt(offset: number, problem: string): void {
    warn(() => `${placeOf(source, offset)}: ${problem}`);
  }

  function taggedValue(text: string, { tagStart, tagEnd }: ScalarEvent): unknown {
    const type = /^(?:!!|!<tag:yaml\.org,2002:)(\w+)>?$/.exec(source.text.slice(tagStart, tagEnd))?.[1];
    if (type === undefined) warnAt(tagStart, `"!" starts a tag, which is left out of the value; ${QUOTE_IT}`);
    const tag = KUBECTL_SCHEMA.lookupScalarTag(CORE_TAG + type);
    const value = tag ? tag.resolve(text, false, tag.tagName) : text;
    if (value !== NOT_RESOLVED) return value;
    throw errorAt(source, tagStart, type === "binary" ? "!!binary takes base64" : `this value is no !!${type}`);
  }

  function plainValue(text: string, offset: number): unknown {
    const odd = ODD_SPACE.test(text) && ODD_LAYOUT.exec(text);
    if (odd) throw errorAt(source, offset + odd.index, oddSpaceProblem(odd[0]));
    if (CURLY_QUOTED.test(text)) warnAt(offset, "curly quotes become part of the value; straight ones would not");
    return KUBECTL_SCHEMA.resolveImplicitScalarTag(text).value;
  }

  function scalar(event: ScalarEvent): Node {
    const text = getScalarValue(source.text, event);
    const isQuoted = event.style === SCALAR_STYLE.SINGLE_QUOTED || event.style === SCALAR_STYLE.DOUBLE_QUOTED;
    const offset = Math.max(0, event.valueStart - (isQuoted ? 1 : 0));
    if (text.length > MAX_SCALAR_LENGTH) {
      throw errorAt(source, offset, "this value is longer than the 1.5 MiB that a cluster stores in one object");
    }
    let value: unknown = text;
    if (event.tagStart >= 0) value = taggedValue(text, event);
    else if (event.style === SCALAR_STYLE.PLAIN) value = plainValue(text, offset);
    if (typeof value === "number" && !Number.isFinite(value)) {
      throw errorAt(source, offset, `JSON has no infinity and no NaN; ${QUOTE_IT}`);
    }
    return { offset, value, text, size: sizeOf(text) };
  }

  function alias(name: string, offset: number, depth: number): Node {
    const node = anchors.get(name);
    if (!node) {
      throw errorAt(source, offset, `"*" starts an alias, and no anchor that ends above it has its name; ${QUOTE_IT}`);
    }
    budget.entries -= node.size.nodes;
    budget.characters -= node.size.characters;
    if (budget.entries < 0 || budget.characters < 0) throw errorAt(source, offset, TOO_EXPANDED);
    if (depth + node.size.depth > MAX_DEPTH) throw errorAt(source, offset, TOO_DEEP);
    return { ...node, offset };
  }

  function merge(into: Map<string, Node>, from: Node): void {
    // Of several maps the first wins.
    for (const map of from.items?.toReversed() ?? [from]) {
      if (!map.entries) throw errorAt(source, from.offset, '"<<" takes a map or a list of maps');
      for (const [key, node] of map.entries) into.set(key, node);
    }
  }

  function entriesOf(node: Node, depth: number): Map<string, Node> {
    const entries = new Map<string, Node>();
    let hasMerge = false;
    for (let event = events[index]; event?.type !== EVENT_ID.POP; event = events[index]) {
      const key = addChild(node, next(depth + 1));
      if (key.entries && source.text.startsWith("{{", node.offset)) throw errorAt(source, node.offset, TEMPLATE);
      if (key.value == null) {
        throw errorAt(source, key.offset || node.offset, `a key cannot be null, a map or a list; ${QUOTE_IT}`);
      }
      const name = String(key.value);
      const child = addChild(node, next(depth + 1));
      child.offset = key.offset;
      if (name === "<<" && event?.type === EVENT_ID.SCALAR && event.style === SCALAR_STYLE.PLAIN) {
        merge(entries, child);
        hasMerge = true;
        continue;
      }
      if (key.text !== name) warnAt(key.offset, `this key is read as ${name}; put it in quotes`);
      if (entries.has(name) && !hasMerge) {
        const hint = depth === 0 ? '; is a "---" missing?' : "";
        warnAt(key.offset, `this key is repeated, and only its last value counts${hint}`);
      }
      const earlier = depth === 0 && !hasMerge && entries.get(name);
      if (earlier && identityIn(name, earlier) !== identityIn(name, child)) node.replacedAt ??= key.offset;
      entries.set(name, child);
    }
    return entries;
  }

  function itemsOf(node: Node, depth: number): Node[] {
    const items: Node[] = [];
    while (events[index]?.type !== EVENT_ID.POP) {
      const item = addChild(node, next(depth + 1));
      item.offset ||= node.offset;
      items.push(item);
    }
    return items;
  }

  function next(depth: number): Node {
    const event = events[index++];
    if (!event || event.type === EVENT_ID.POP || event.type === EVENT_ID.DOCUMENT) throw new Error("no YAML node");
    const anchor = event.anchorStart < 0 ? "" : source.text.slice(event.anchorStart, event.anchorEnd);
    if (event.type === EVENT_ID.ALIAS) return alias(anchor, event.anchorStart - 1, depth);
    let node: Node;
    if (event.type === EVENT_ID.SCALAR) node = scalar(event);
    else {
      node = { offset: event.start, size: sizeOf() };
      if (event.type === EVENT_ID.MAPPING) node.entries = entriesOf(node, depth);
      else node.items = itemsOf(node, depth);
      index++;
    }
    if (anchor) anchors.set(anchor, node);
    return node;
  }

  const trees: [Node, Source][] = [];
  for (; events[index++]?.type === EVENT_ID.DOCUMENT; index++) {
    const root = next(0);
    budget.levels -= root.size.levels;
    if (budget.levels < 0) throw errorAt(source, root.offset, TOO_MUCH_NESTING);
    trees.push([root, source]);
  }
  return trees;
}
