import { dump, load } from "js-yaml";
import { isRecord, type Path, valueAt } from "../../../shared/json.ts";
import { KUBECTL_SCHEMA } from "../../input/scalars.ts";
import type { Values } from "./chart.ts";
import type { Slot } from "./pods.ts";

/** A place among a chart's values, and how to write there. */
export interface ValuesPlace {
  path: Path;
  /** A `value` is replaced, a `list` is added to, and `names` is a map from a variable's name to its value. */
  shape: "value" | "list" | "names";
  /** If set, the chart takes a string of YAML at the first `textAt` steps of `path`. */
  textAt?: number;
  /** A boolean that has to be set for the chart to read this place. */
  switch?: { path: Path; value: boolean };
}

export interface Reached extends Slot {
  /** A value that the template hard-codes: the field gets it whatever is written to the key. */
  fixed?: unknown;
}

/** A place in the values that was seen to reach fields of pods. */
export interface Key extends ValuesPlace {
  reach: Reached[];
  /**
   * For a list of init containers that the chart evaluates as a template: the expression that gives each of the pod's
   * images.
   */
  images?: Record<string, string>;
}

/** "server.securityContext.runAsUser", as for Helm's `--set`. */
export function pathText(path: Path): string {
  return path
    .map((step, index) => (typeof step === "number" ? `[${step}]` : `${index > 0 ? "." : ""}${step}`))
    .join("");
}

export function hasSameSwitch(a: ValuesPlace, b: ValuesPlace): boolean {
  return a.switch !== undefined && b.switch !== undefined && pathText(a.switch.path) === pathText(b.switch.path);
}

export function startsWith(path: Path, start: Path): boolean {
  return start.every((step, index) => path[index] === step);
}

export function endsWith(path: Path, end: Path): boolean {
  return startsWith(path.toReversed(), end.toReversed());
}

/** A copy of `into` with `value` at `path`. Helm merges maps and replaces lists, so a list starts as it is in `current`. */
function withValue(into: unknown, current: unknown, [step, ...rest]: Path, value: unknown): unknown {
  if (step === undefined) return value;
  if (typeof step === "string") {
    const map = isRecord(into) ? into : {};
    return { ...map, [step]: withValue(valueAt(map, [step]), valueAt(current, [step]), rest, value) };
  }
  const list = [into, current].find(Array.isArray) ?? [];
  return list.with(step, withValue(list[step], list[step], rest, value));
}

export function withChartValue(values: Values, current: Values, path: Path, value: unknown): Values {
  return withValue(values, current, path, value) as Values;
}

/** As Helm lays one values file over another. */
export function mergeValues(under: Values, over: Values): Values {
  const merged = Object.entries(over).map(([name, value]) => {
    const below = valueAt(under, [name]);
    return [name, isRecord(value) && isRecord(below) ? mergeValues(below, value) : value];
  });
  return { ...under, ...Object.fromEntries(merged) };
}

function asText(value: unknown): string {
  return dump(value, { schema: KUBECTL_SCHEMA, lineWidth: -1, noRefs: true });
}

/**
 * Parses a string of YAML. `undefined` if it is invalid, as it may be until the chart has evaluated it as a template.
 */
export function fromText(text: string): unknown {
  try {
    return text.trim() === "" ? {} : load(text, { schema: KUBECTL_SCHEMA });
  } catch {
    return undefined;
  }
}

/**
 * The path of the list or string that has to be repeated whole to write at this place. `undefined` if there is none.
 */
export function restatedPath({ path, shape, textAt }: ValuesPlace): Path | undefined {
  const inList = path.findIndex((step) => typeof step === "number");
  if (inList >= 0) return path.slice(0, inList);
  return textAt !== undefined || shape === "list" ? path.slice(0, textAt) : undefined;
}

/** `values` with one more write. For a list, `value` is the items to add. `current` is what the chart has without them. */
export function write(values: Values, current: Values, place: ValuesPlace, value: unknown): Values {
  const { path, shape, textAt } = place;
  const switched = place.switch ? withChartValue(values, current, place.switch.path, place.switch.value) : values;
  const at = path.slice(0, textAt);
  const held = valueAt(switched, at) ?? valueAt(current, at);
  const text = typeof held === "string" ? held.trimEnd() : "";

  function next(): unknown {
    if (shape === "names") {
      const variables = (value as { name: string; value: string }[]).map((each) => [each.name, each.value]);
      return { ...(valueAt(switched, at) as object), ...Object.fromEntries(variables) };
    }
    if (shape === "value")
      return textAt === undefined ? value : asText(withValue(fromText(text), {}, path.slice(textAt), value));
    if (textAt !== undefined) return `${text}${text && "\n"}${asText(value)}`;
    return [...(Array.isArray(held) ? held : []), ...(value as unknown[])];
  }
  return withChartValue(switched, current, at, next());
}
