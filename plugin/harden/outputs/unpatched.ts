import { isDeepStrictEqual } from "node:util";
import type { V1Container, V1PodSpec, V1Volume } from "@kubernetes/client-node";
import { annotationOf, containersOf, isCopier, items, words } from "../../../shared/defaults/pod.ts";
import { LOW_PORTS_SYSCTL } from "../../../shared/defaults/rules/low-ports.ts";
import { isRecord, parseRecord, sortKeys, valueAt } from "../../../shared/json.ts";
import { mistakeInNeeds } from "../../../shared/policy/need-fields.ts";
import { NEEDS, type Needs } from "../../../shared/policy/needs.ts";
import { OUR_VOLUMES } from "../../../shared/policy/policy.ts";
import { PATCHED } from "../../app/app.ts";
import type { PodTemplate } from "../../app/templates.ts";
import { inOrder } from "./entries.ts";

/** Stands for the pod among the names of its containers. */
const POD = ".";

interface Secured {
  securityContext?: object | null;
}

function securedIn(spec: V1PodSpec): Map<string, Secured> {
  return new Map<string, Secured>([[POD, spec], ...containersOf(spec).map((it) => [it.name, it] as const)]);
}

/** The value of the annotation `PATCHED`: each security field that differs between `written` and `patched`. */
export function patchRecord(written: V1PodSpec, patched: V1PodSpec): string {
  const after = securedIn(patched);
  const changes = [...securedIn(written)].map(([name, { securityContext: was }]) => {
    const is = after.get(name)?.securityContext;
    const pairs = Object.keys({ ...was, ...is }).map(
      (field) => [field, [valueAt(was, [field]) ?? null, valueAt(is, [field]) ?? null]] as const,
    );
    return [name, Object.fromEntries(pairs.filter(([, [from, to]]) => !isDeepStrictEqual(from, to)))];
  });
  return JSON.stringify(sortKeys(Object.fromEntries(changes)));
}

/** A field that no longer has the patch's value has been edited since, and so is the author's. */
function undo(record: Record<string, unknown>, spec: V1PodSpec): void {
  for (const [name, secured] of securedIn(spec)) {
    const changes = valueAt(record, [name]);
    const security: Record<string, unknown> = { ...secured.securityContext };
    for (const [field, pair] of Object.entries(isRecord(changes) ? changes : {})) {
      if (Array.isArray(pair) && isDeepStrictEqual(security[field] ?? null, pair[1])) security[field] = pair[0];
    }
    secured.securityContext = security;
  }
}

const SCRATCH = new RegExp(`^${OUR_VOLUMES}(writable|copies|tmp)(-\\d+)?$`);

/** What each of the needs' volumes is for, by its name. */
function scratchIn(spec: V1PodSpec): Map<string, string> {
  const purposeOf = ({ name, emptyDir }: V1Volume): string | undefined => emptyDir && SCRATCH.exec(name)?.[1];
  return new Map(items(spec.volumes).flatMap((it) => (purposeOf(it) ? [[it.name, purposeOf(it) ?? ""]] : [])));
}

/** Removes the fields that look exactly as the defaults write them, and returns the needs that they stand for. */
function takeNeeds(container: V1Container, scratch: ReadonlyMap<string, string>): Needs {
  function pathsFor(purpose: string): string[] | undefined {
    const mounts = items(container.volumeMounts).filter(({ name }) => scratch.get(name) === purpose);
    return mounts.length > 0 ? mounts.map(({ mountPath }) => mountPath) : undefined;
  }
  const security = container.securityContext ?? {};
  const { runAsUser, runAsGroup, runAsNonRoot, capabilities, readOnlyRootFilesystem } = security;
  const needs: Needs = {
    profile: readOnlyRootFilesystem ? "hardened" : "restricted",
    writable: pathsFor("writable"),
    writableCopy: pathsFor("copies"),
  };
  if (readOnlyRootFilesystem) delete security.readOnlyRootFilesystem;
  if (security.allowPrivilegeEscalation === undefined) needs.escalation = true;
  else if (!security.allowPrivilegeEscalation) delete security.allowPrivilegeEscalation;
  if (security.seccompProfile?.type === "RuntimeDefault") delete security.seccompProfile;
  if (runAsUser !== undefined && runAsGroup !== undefined) {
    Object.assign(needs, { runAsUser, runAsGroup: runAsGroup === runAsUser ? undefined : runAsGroup });
    delete security.runAsUser;
    delete security.runAsGroup;
    if (runAsNonRoot) delete security.runAsNonRoot;
  }
  if (words(capabilities?.drop).join() === "ALL" && !mistakeInNeeds({ capabilities: capabilities?.add })) {
    needs.capabilities = capabilities?.add;
    delete security.capabilities;
  }
  return needs;
}

/** The same for a whole pod that holds defaults, but no annotation that records them. */
function takeAllNeeds(spec: V1PodSpec, scratch: ReadonlyMap<string, string>): Record<string, Needs> {
  const given = containersOf(spec).filter(({ volumeMounts }) => items(volumeMounts).some((it) => scratch.has(it.name)));
  const sysctls = items(spec.securityContext?.sysctls);
  const others = sysctls.filter(({ name, value }) => !(name === LOW_PORTS_SYSCTL && value === "0"));
  const lowPorts = given.length > 0 && others.length < sysctls.length ? true : undefined;
  if (lowPorts) spec.securityContext = { ...spec.securityContext, sysctls: [...others] };
  return Object.fromEntries(given.map((it) => [it.name, { ...takeNeeds(it, scratch), lowPorts }]));
}

/** The valid entries of the needs annotation. */
function annotatedNeeds(template: PodTemplate): Record<string, Needs> {
  const entries = Object.entries(parseRecord(annotationOf(template, NEEDS) ?? "{}") ?? {});
  return Object.fromEntries(entries.filter(([, needs]) => !mistakeInNeeds(needs))) as Record<string, Needs>;
}

/** An empty field and none at all are the same to Kubernetes, and a patch leaves no sign of which it was. */
function dropEmpty(holder: object | null | undefined, ...fields: string[]): void {
  for (const field of fields) {
    const value = valueAt(holder, [field]);
    if (holder && typeof value !== "boolean" && typeof value !== "number" && Object.keys(value ?? {}).length === 0)
      Reflect.deleteProperty(holder, field);
  }
}

/** A template as its author wrote it, and the needs of each container that an earlier result had written into it. */
export function withoutResult(patched: PodTemplate): { template: PodTemplate; needs: Record<string, Needs> } {
  const template = structuredClone(patched);
  const { metadata, spec } = template;
  const scratch = scratchIn(spec);
  const record = parseRecord(annotationOf(template, PATCHED) ?? "");
  const annotated = annotatedNeeds(template);
  spec.initContainers = items(spec.initContainers).filter((container) => !isCopier(container));
  spec.volumes = items(spec.volumes).filter(({ name }) => !scratch.has(name));
  if (record) undo(record, spec);
  const amounted = record ? {} : takeAllNeeds(spec, scratch);

  const needs: Record<string, Needs> = {};
  for (const container of containersOf(spec)) {
    const { name, env, volumeMounts } = container;
    const own = inOrder({ ...amounted[name], ...annotated[name] });
    if (Object.keys(own).length > 0) needs[name] = own;
    container.volumeMounts = items(volumeMounts).filter((mount) => !scratch.has(mount.name));
    container.env = items(env).filter((it) => !(record && own.env?.[it.name] === (it.value ?? "") && !it.valueFrom));
    dropEmpty(container, "env", "volumeMounts");
  }
  for (const secured of securedIn(spec).values()) {
    dropEmpty(secured.securityContext, ...Object.keys(secured.securityContext ?? {}));
    dropEmpty(secured, "securityContext");
  }
  dropEmpty(spec, "initContainers", "volumes");
  for (const key of [NEEDS, PATCHED]) delete metadata?.annotations?.[key];
  dropEmpty(metadata, "annotations");
  dropEmpty(template, "metadata");
  return { template, needs };
}
