import type { KubeObject } from "../../../shared/kube/objects.ts";

// What the key search knows of a chart. It evaluates no template itself: it reads them for hints, and has Helm render
// them.

export type Values = Record<string, unknown>;

/** One object of Helm's output. */
export interface ChartObject {
  object: KubeObject;
  /** Its template: "shop/charts/db/templates/statefulset.yaml". */
  source: string;
  /** How many duplicate keys it has. Helm takes the last, but Flux and server-side apply refuse the object. */
  repeats: number;
}

type Rendering = { objects: ChartObject[]; error?: undefined } | { objects?: undefined; error: string };

/** Renders the chart with the user's values, and these on top. */
export type Render = (values: Values) => Promise<Rendering>;

/** The chart itself, or a subchart under one of its aliases. */
export interface ChartScope {
  /** The path of its values within the top chart's values. */
  prefix: string[];
  /** The text of each template, and of its library charts' templates. */
  templates: string[];
  /** Its values.yaml, with the comments. */
  valuesText: string;
  schema?: unknown;
}

export interface Chart {
  scopes: ChartScope[];
  /** The values that the user gave. */
  supplied: Values;
  /** The user's values merged over the defaults of the chart and its subcharts, as the templates see them. */
  values: Values;
  /** What it renders to with no values of ours. */
  base: ChartObject[];
  render: Render;
  /** Renders without checking the values' schema, which would refuse the markers. */
  renderUnchecked: Render;
}

/** The prefix of the scope that a template belongs to. */
export function prefixOf(source: string): string[] {
  const [directory = ""] = source.split("/templates/");
  return directory.split("/charts/").slice(1);
}

/**
 * The scope that a template belongs to. Helm 3 names an aliased subchart's templates by its real name; those may be in
 * any.
 */
export function scopesOf({ scopes }: Pick<Chart, "scopes">, source: string): ChartScope[] {
  const own = scopes.filter(({ prefix }) => prefix.join("/") === prefixOf(source).join("/"));
  return own.length > 0 ? own : scopes;
}
