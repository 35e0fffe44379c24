import type { KubeObject } from "../../../shared/kube/objects.ts";

// All that the search knows of a chart. It runs no template itself: it reads them for hints, and renders to find out.

export type Values = Record<string, unknown>;

/** One object of Helm's output. */
export interface ChartObject {
  object: KubeObject;
  /** Its template: "shop/charts/db/templates/statefulset.yaml". */
  source: string;
  /** How many keys it has twice. Helm takes the last, but Flux and server-side apply refuse the object. */
  repeats: number;
}

type Rendering = { objects: ChartObject[]; error?: undefined } | { objects?: undefined; error: string };

/** Renders the chart with the user's values, and these after them. */
export type Render = (values: Values) => Promise<Rendering>;

/** The chart itself, or a subchart under one of its aliases. */
export interface ChartScope {
  /** Where its values are among the chart's. */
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
  /** Those over the defaults of the chart and its subcharts, as the templates see them. */
  values: Values;
  /** What it renders to with no values of ours. */
  base: ChartObject[];
  render: Render;
  /** The same with no schema checked, since a marker fits none. */
  renderUnchecked: Render;
}

/** The prefix of the scope that a template belongs to. */
export function prefixOf(source: string): string[] {
  const [directory = ""] = source.split("/templates/");
  return directory.split("/charts/").slice(1);
}

/** Helm 3 names a template below an alias by the chart's own name, and such a one may be of any scope. */
export function scopesOf({ scopes }: Pick<Chart, "scopes">, source: string): ChartScope[] {
  const own = scopes.filter(({ prefix }) => prefix.join("/") === prefixOf(source).join("/"));
  return own.length > 0 ? own : scopes;
}
