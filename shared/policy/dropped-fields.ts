// The API server removes from stored objects each field that their CRD does not list, for good at the next write.
import type { V1JSONSchemaProps as Schema } from "@kubernetes/client-node";
import { isRecord, valueAt } from "../json.ts";
import type { KubeObject } from "../kube/objects.ts";

function specSchemaOf(crd: KubeObject | undefined): Schema {
  return valueAt(crd, ["spec", "versions", 0, "schema", "openAPIV3Schema", "properties", "spec"]) ?? {};
}

function unlisted(value: unknown, schema: Schema, path: string): string[] {
  if (valueAt(schema, ["x-kubernetes-preserve-unknown-fields"])) return [];
  if (Array.isArray(value)) return value.flatMap((item) => unlisted(item, schema.items ?? {}, `${path}[]`));
  if (!isRecord(value)) return [];
  const { properties = {}, additionalProperties } = schema;
  return Object.entries(value).flatMap(([name, field]) => {
    const known = Object.hasOwn(properties, name) ? properties[name] : additionalProperties;
    return known ? unlisted(field, known, `${path}.${name}`) : `${path}.${name}`;
  });
}

/** Says what these policies would lose under this CRD, if anything. */
export function whatCrdDrops(crd: KubeObject, policies: KubeObject[]): string | undefined {
  const losses = policies.flatMap(({ metadata, spec }) => {
    const fields = [...new Set(unlisted(spec, specSchemaOf(crd), "spec"))];
    return fields.length > 0 ? `\n  ${metadata.name}: ${fields.join(", ")}` : [];
  });
  if (losses.length === 0) return undefined;
  return `this would put back an earlier CRD, which drops fields from stored policies:${losses.join("")}\nstay on the later release, or take these fields out first`;
}

function fieldsOf({ properties = {}, items, additionalProperties }: Schema, path = ""): string[] {
  const below = Object.entries<Schema | undefined>({ ...properties, "*": items ?? additionalProperties });
  return below.flatMap(([name, schema]) => (schema ? [`${path}.${name}`, ...fieldsOf(schema, `${path}.${name}`)] : []));
}

/** Whether `crd` has a field, at any depth, that `other` lacks. */
export function addsFields(crd: KubeObject, other: KubeObject | undefined): boolean {
  const known = new Set(fieldsOf(specSchemaOf(other)));
  return fieldsOf(specSchemaOf(crd)).some((field) => !known.has(field));
}
