import * as z from "zod";
import { workloadSchema } from "../../plugin/workload/schema/workload.ts";
import { policySchema } from "../../shared/policy/schema.ts";

export type Schema = z.core.JSONSchema.JSONSchema;

/** Draft 7 is the one that every editor reads. */
export function jsonSchemaOf(schema: z.ZodType): Schema {
  return z.toJSONSchema(schema, {
    target: "draft-7",
    io: "input",
    override({ jsonSchema }): void {
      if (jsonSchema.maximum === Number.MAX_SAFE_INTEGER) delete jsonSchema.maximum;
    },
  });
}

/** An editor cannot tell an overlay from a whole Workload, so any field may be missing, or `null`. */
function forOverlays(node: unknown): unknown {
  const { required: _, ...schema } = node as Schema;
  const nullable = (child: unknown): object => {
    const { description, ...rest } = forOverlays(child) as Schema;
    if (rest.type && !rest.enum) return { description, ...rest, type: [rest.type, "null"].flat() };
    return { description, anyOf: [...(rest.anyOf ?? [rest]), { type: "null" }] };
  };
  const { properties, additionalProperties: values, anyOf } = schema;
  return {
    ...schema,
    anyOf: anyOf?.map(forOverlays),
    properties:
      properties && Object.fromEntries(Object.entries(properties).map(([key, child]) => [key, nullable(child)])),
    additionalProperties: typeof values === "object" && Object.keys(values).length > 0 ? nullable(values) : values,
  };
}

export function jsonSchemas(): Record<string, string> {
  const workload = jsonSchemaOf(workloadSchema);
  const properties = { ...workload.properties, spec: forOverlays(workload.properties?.spec) };
  const text = (schema: object): string => `${JSON.stringify(schema, null, 2)}\n`;
  return {
    "schemas/workload.json": text({ title: "Workload", ...workload, properties }),
    "schemas/workload-defaults.json": text({ title: "WorkloadDefaults", ...jsonSchemaOf(policySchema) }),
  };
}
