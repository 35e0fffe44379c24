import { isUtf8 } from "node:buffer";
import type { Path } from "../../shared/json.ts";
import type { KubeObject, Labels } from "../../shared/kube/objects.ts";
import { INSTANCE_LABEL, NAME_LABEL } from "../app/names.ts";
import type { ContainerSpec } from "./schema/container.ts";
import type { Spec } from "./schema/workload.ts";

export type WorkloadType = NonNullable<Spec["type"]>;

export interface Workload {
  name: string;
  /** Only if its document names one. */
  namespace?: string;
  spec: Spec;
  /** The Workload whose certificate it mounts, where that is not itself. */
  certificateOf?: string;
}

/** What a `fromFile` or `fromEnv` stood for. A directory or an env file gives several, each with its path or name. */
export interface Content {
  path?: string;
  bytes: Buffer;
  executable?: boolean;
}

/**
 * Keyed by the `{fromFile}` or `{fromEnv}` node of a spec, which keeps its identity when another Workload inherits it.
 */
export type Contents = ReadonlyMap<object, Content[]>;

/** All that expansion knows beside the Workloads. */
export interface ExpandContext {
  app: string;
  appNamespace: string;
  contents: Contents;
  /** The plain manifests of the input. */
  others: KubeObject[];
}

/** A Workload with what it inherits, ready to be expanded. */
export type ResolvedWorkload = Workload & ExpandContext;

export function isEnabled({ spec }: Workload): boolean {
  return spec.enabled !== false;
}

export function typeOf(spec: Spec): WorkloadType {
  if (spec.type) return spec.type;
  if (spec.schedule) return "CronJob";
  return entriesOf(spec.storage).length > 0 ? "StatefulSet" : "Deployment";
}

export function isJobOrCronJob(spec: Spec): boolean {
  return typeOf(spec) === "Job" || typeOf(spec) === "CronJob";
}

export function entriesOf<Value>(map: Record<string, Value> | undefined): [string, Value][] {
  return Object.entries(map ?? {});
}

/** Each container that a spec describes, those of its jobs too, with the path to it. */
export function containerSpecsOf(spec: Spec, at: Path = []): [Path, ContainerSpec][] {
  const members = (["sidecars", "init", "before"] as const).flatMap((field) =>
    entriesOf<Spec>(spec[field]).flatMap(([name, member]) => containerSpecsOf(member, [...at, field, name])),
  );
  return [[at, spec], ...members];
}

/** Selectors are immutable: these two labels are the selector for good. */
export function selectorLabelsOf(name: string, app: string): Labels {
  return { [NAME_LABEL]: name, [INSTANCE_LABEL]: app };
}

export function object(apiVersion: string, kind: string, name: string, body: object, annotations?: Labels): KubeObject {
  return { apiVersion, kind, metadata: { name, annotations }, ...body };
}

/** `undefined` for an empty list or map, which then stays out of the object. */
export function unlessEmpty<Value extends object>(value: Value | undefined): Value | undefined {
  return Object.values(value ?? {}).some((item) => item !== undefined) ? value : undefined;
}

/** A ConfigMap keeps text and other bytes in two fields. */
export function configMapData(values: [string, Buffer][]): object {
  const isText = ([, bytes]: [string, Buffer]): boolean => isUtf8(bytes) && !bytes.includes(0);
  const encoded = (some: [string, Buffer][], encoding: BufferEncoding): object | undefined =>
    unlessEmpty(Object.fromEntries(some.map(([key, bytes]) => [key, bytes.toString(encoding)])));
  const binary = values.filter((value) => !isText(value));
  return { data: encoded(values.filter(isText), "utf8"), binaryData: encoded(binary, "base64") };
}
