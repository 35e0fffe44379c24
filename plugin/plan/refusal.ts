import { type Path, valueAt } from "../../shared/json.ts";
import type { Client } from "../../shared/kube/client.ts";
import type { ApiError } from "../../shared/kube/errors.ts";
import type { SchemaProblem } from "../../shared/kube/messages.ts";
import { isImmutableStatefulSetSpec, parseRejection, parseSchemaProblems } from "../../shared/kube/messages.ts";
import { claimSize, groupOf, type KubeObject, keyOf, type Ref } from "../../shared/kube/objects.ts";
import { groupVersionPath } from "../../shared/kube/resources.ts";
import { parseQuantity } from "../../shared/quantity.ts";
import { didYouMean } from "../app/errors.ts";
import { claimTemplatesOf } from "../app/templates.ts";
import type { PlanContext, Refusal, Target } from "./step.ts";

interface Schema {
  $ref?: string;
  allOf?: Schema[];
  items?: Schema;
  properties?: Record<string, Schema>;
  "x-kubernetes-group-version-kind"?: { group: string; kind: string }[];
}

/** The field names that a kind allows at `path`, for suggestions. None if the cluster does not tell. */
async function fetchFieldNames(client: Client, ref: Ref, path: Path): Promise<string[]> {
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

const LONGEST = 400;

function shorten(text: string): string {
  const line = text.split("\n")[0] ?? "";
  return line.length > LONGEST ? `${line.slice(0, LONGEST)}…` : line;
}

/** Reads `.spec.containers[name="web"].ports[0]` against the object, to find it in the input. */
function parsePath(text: string, object: unknown): Path {
  const path: (string | number)[] = [];
  let at = object;
  for (const [, field, selector = ""] of text.matchAll(/([^.[\]]+)|\[(.*?)\]/g)) {
    const [, name = "", value] = /^(\w+)="?([^",]*)/.exec(selector) ?? [];
    const index = Array.isArray(at) && name ? at.findIndex((item) => String(item?.[name]) === value) : Number(selector);
    const key = field ?? (Number.isNaN(index) ? selector : index);
    path.push(key);
    at = valueAt(at, [key]);
  }
  return path;
}

function located(field: string, target: Target, context: PlanContext): string {
  const place = context.locate?.(target.object, parsePath(field, target.object));
  return place ? `${field} (${place})` : field;
}

async function explainSchemaProblem(found: SchemaProblem, target: Target, context: PlanContext): Promise<string> {
  const { field, problem, isUnknownField, wantsString } = found;
  if (!field) return shorten(problem);
  const where = located(field, target, context);
  if (!isUnknownField) return `${where}: ${problem}${wantsString ? "; put it in quotes" : ""}`;
  const path = parsePath(field, target.object);
  const known = await fetchFieldNames(context.cluster.client, target.ref, path.slice(0, -1));
  return `unknown field ${where}${didYouMean(String(path.at(-1)), known)}`;
}

/** The API server does not say which claim template changed, and its usual fix, a new StatefulSet, strands the data. */
function claimTemplateChange(object: KubeObject, live: KubeObject): string | undefined {
  const [before, after] = [claimTemplatesOf(live), claimTemplatesOf(object)];
  for (const old of before) {
    const name = old.metadata?.name;
    const next = after.find((template) => template?.metadata?.name === name);
    const claims = `claims ${name}-${live.metadata.name}-*`;
    if (!next)
      return `dropping ${name} would strand the data in ${claims}; to move a Workload's storage, give the new path "name: ${name}"`;
    if (parseQuantity(claimSize(old)) > parseQuantity(claimSize(next)))
      return `${claims} cannot shrink from ${claimSize(old)} to ${claimSize(next)}`;
    if ((next.spec?.storageClassName ?? "") !== (old.spec?.storageClassName ?? ""))
      return `${claims} cannot change their class; to start again without their data, delete the StatefulSet and them`;
  }
  return undefined;
}

function invalidFields(error: ApiError, target: Target, context: PlanContext): string[] {
  const { kind, name } = target.ref;
  const causes = error.details.causes ?? [];
  const immutable = causes.filter(({ message = "" }) => parseRejection(message).type === "immutable");
  if (immutable.length === 0) {
    return causes.map(({ field = "", message = "" }) => `${located(field, target, context)}: ${shorten(message)}`);
  }
  const live = context.live.get(keyOf(target.ref))?.object;
  const change = live && claimTemplateChange(target.object, live);
  if (change) return [`volumeClaimTemplates is immutable: ${change}`];
  const fields = immutable.map(({ field = "", message = "" }) =>
    isImmutableStatefulSetSpec(message)
      ? "its selector, serviceName, podManagementPolicy or volumeClaimTemplates"
      : field,
  );
  const fix = `change it back, give the ${kind} a new name, or delete it yourself first (kubectl delete ${kind.toLowerCase()} ${name})`;
  return [`${[...new Set(fields)].join(", ")} is immutable; ${fix}`];
}

/** Puts the API server's refusal of one object in plain words. */
export async function explainRefusal(error: ApiError, target: Target, context: PlanContext): Promise<Refusal> {
  const { type } = parseRejection(error.message);
  if (type === "schema") {
    const problems = parseSchemaProblems(error.message);
    const lines = await Promise.all(problems.map((problem) => explainSchemaProblem(problem, target, context)));
    return { message: lines.join("\n"), malformed: true };
  }
  if (error.reason === "Invalid" && error.details.causes?.length) {
    return { message: invalidFields(error, target, context).join("\n"), type };
  }
  const fix = type === "webhook-failed" ? "\nfix that webhook or ask its owner to, then apply again" : "";
  return { message: shorten(error.message) + fix, type };
}
