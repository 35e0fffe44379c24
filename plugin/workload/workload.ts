import type { Path } from "../../shared/json.ts";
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

/** What a `fromFile` or `fromEnv` stood for. A directory gives several, each with its path inside it. */
export interface Content {
  path?: string;
  bytes: Buffer;
  executable?: boolean;
}

/** All that expansion knows beside the Workloads. */
export interface Surroundings {
  app: string;
  namespace: string;
  /** By the `{fromFile}` or `{fromEnv}` node of a spec, which stays the same object when it is inherited. */
  contents: ReadonlyMap<object, Content[]>;
}

export function typeOf(spec: Spec): WorkloadType {
  if (spec.type) return spec.type;
  if (spec.schedule) return "CronJob";
  return entriesOf(spec.storage).length > 0 ? "StatefulSet" : "Deployment";
}

export function runsToCompletion(spec: Spec): boolean {
  return typeOf(spec) === "Job" || typeOf(spec) === "CronJob";
}

export function entriesOf<Value>(map: Record<string, Value> | undefined): [string, Value][] {
  return Object.entries(map ?? {});
}

/** Each container that a spec describes, those of its jobs too, with the path to it. */
export function containersOf(spec: Spec, at: Path = []): [Path, ContainerSpec][] {
  const members = (["sidecars", "init", "before"] as const).flatMap((field) =>
    entriesOf<Spec>(spec[field]).flatMap(([name, member]) => containersOf(member, [...at, field, name])),
  );
  return [[at, spec], ...members];
}
