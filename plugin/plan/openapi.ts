import type { Path } from "../../shared/json.ts";
import type { Client } from "../../shared/kube/client.ts";
import { groupOf, type Ref } from "../../shared/kube/objects.ts";
import { groupVersionPath } from "../../shared/kube/resources.ts";

interface Schema {
  $ref?: string;
  allOf?: Schema[];
  items?: Schema;
  properties?: Record<string, Schema>;
  "x-kubernetes-group-version-kind"?: { group: string; kind: string }[];
}

/** The field names that a kind allows at `path`, for suggestions. None if the cluster does not tell. */
export async function fieldsAt(client: Client, ref: Ref, path: Path): Promise<string[]> {
  const document = await client
    .get<{ components: { schemas: Record<string, Schema> } }>(`/openapi/v3${groupVersionPath(ref.apiVersion)}`)
    .catch(() => undefined);
  const schemas = document?.components.schemas ?? {};
  const follow = (schema: Schema | undefined): Schema | undefined => {
    const reference = schema?.$ref ?? schema?.allOf?.[0]?.$ref;
    return reference ? schemas[reference.replace("#/components/schemas/", "")] : schema;
  };
  let at = Object.values(schemas).find((schema) =>
    schema["x-kubernetes-group-version-kind"]?.some(
      ({ group, kind }) => kind === ref.kind && group === groupOf(ref.apiVersion),
    ),
  );
  for (const key of path) at = follow(typeof key === "number" ? at?.items : at?.properties?.[key]);
  return Object.keys(at?.properties ?? {});
}
