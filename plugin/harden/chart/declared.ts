import { isRecord, type Path, valueAt } from "../../../shared/json.ts";

// The keys that a chart declares: in its values, in their comments, and in its schema.

/** Every path in a value, also into the maps that its lists hold. */
export function pathsIn(value: unknown, path: Path = []): Path[] {
  const items = Array.isArray(value) ? [...value.entries()].filter(([, item]) => isRecord(item)) : [];
  const children: [string | number, unknown][] = isRecord(value) ? Object.entries(value) : items;
  return [path, ...children.flatMap(([step, child]) => pathsIn(child, [...path, step]))];
}

/**
 * The keys that are commented out in values.yaml. Comments are not YAML, so this goes by indentation, and may match
 * prose.
 */
export function commentedPaths(valuesText: string): Path[] {
  let open: { indent: number; name: string; isComment: boolean }[] = [];
  return valuesText.split("\n").flatMap((line) => {
    const [, before = "", marks, after = "", name, rest = ""] = /^( *)(#+ ?)?( *)([\w-]+):(\s.*|$)/.exec(line) ?? [];
    if (name === undefined) return [];
    const [indent, isComment] = [before.length + after.length, marks !== undefined];
    // A comment never closes the block of a real key, however it is indented.
    open = open.filter((key) =>
      isComment ? !key.isComment || key.indent < indent : !key.isComment && key.indent < indent,
    );
    const parents = open.filter((key) => key.indent < indent).map((key) => key.name);
    if (!isComment || rest.trim() === "") open.push({ indent, name, isComment });
    return isComment ? [[...parents, name]] : [];
  });
}

const MAX_SCHEMA_DEPTH = 6;

/** Each property that a schema names, with the types that it allows. */
export function schemaPaths(schema: unknown, node = schema, path: string[] = []): { path: Path; types: unknown[] }[] {
  const reference = valueAt(node, ["$ref"]);
  const own = typeof reference === "string" ? valueAt(schema, reference.split("/").slice(1)) : node;
  const properties = path.length < MAX_SCHEMA_DEPTH ? valueAt(own, ["properties"]) : undefined;
  const children = Object.entries(isRecord(properties) ? properties : {});
  return [
    { path, types: [valueAt(own, ["type"]) ?? []].flat() },
    ...children.flatMap(([name, child]) => schemaPaths(schema, child, [...path, name])),
  ];
}
