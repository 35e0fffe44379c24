import { isDeepStrictEqual } from "node:util";
import { valueAt } from "../../../shared/json.ts";
import { isKind, type KubeObject } from "../../../shared/kube/objects.ts";
import type { Chart } from "./chart.ts";
import { counterparts } from "./pods.ts";

const FIELDS = ["data", "stringData", "binaryData"];

function entriesOf(object: KubeObject | undefined, field: string): [string, unknown][] {
  return Object.entries(valueAt(object, [field]) ?? {});
}

/**
 * The chart's objects, with the passwords that the installed release has. Without a cluster, a chart generates new ones
 * at each render, and a trial pod could not log in anywhere with those.
 */
export async function withGeneratedValues(chart: Chart, released: readonly KubeObject[]): Promise<KubeObject[]> {
  const again = released.length > 0 ? counterparts(chart.base, (await chart.render({})).objects ?? []) : [];
  return chart.base.map(({ object }, index) => {
    const stored = released.find(
      ({ kind, metadata }) => kind === object.kind && metadata.name === object.metadata.name,
    );
    const other = again[index]?.object;
    if (!stored || !other || !isKind(object, "Secret", "ConfigMap")) return object;
    const isStored = (key: string): boolean => FIELDS.some((field) => valueAt(stored, [field, key]) !== undefined);
    const generated = FIELDS.flatMap((field) =>
      entriesOf(object, field).flatMap(([key, value]) =>
        isStored(key) && !isDeepStrictEqual(value, valueAt(other, [field, key])) ? key : [],
      ),
    );
    const fields = FIELDS.map((field) => {
      const own = entriesOf(object, field).filter(([key]) => !generated.includes(key));
      const all = [...own, ...entriesOf(stored, field).filter(([key]) => generated.includes(key))];
      return [field, all.length > 0 ? Object.fromEntries(all) : undefined];
    });
    return { ...object, ...Object.fromEntries(fields) };
  });
}
