// A renamed Service or Ingress may be refused for as long as the old one has its address. Removing the old one first
// cuts off traffic, so that is planned only if the address is all that is in the way, and the old one could be put back.
import type { V1IngressSpec, V1ServiceSpec } from "@kubernetes/client-node";
import type { ApiError } from "../../shared/kube/errors.ts";
import { isKind, type KubeObject, labelOf, withSpec } from "../../shared/kube/objects.ts";
import { AS_DRY_RUN, apiErrorOf, dryRun } from "./dry-run.ts";
import { asApplied } from "./managed-fields.ts";
import type { Plan, PlanContext, Refusal, Removal, Step } from "./step.ts";

const specOf = ({ spec }: KubeObject): V1ServiceSpec & V1IngressSpec => spec ?? {};

/** The node ports of a Service, or the hosts of an Ingress. */
export function addressesIn(object: KubeObject): string[] {
  const { ports, rules } = specOf(object);
  if (isKind(object, "Service")) return (ports ?? []).flatMap(({ nodePort }) => (nodePort ? `${nodePort}` : []));
  return isKind(object, "Ingress.networking.k8s.io") ? (rules ?? []).map(({ host = "*" }) => host) : [];
}

/**
 * The object with these node ports or hosts replaced by unused ones. A host keeps its domain, which a policy may
 * require.
 */
export function movedFrom(addresses: string[], object: KubeObject): KubeObject {
  const { ports, rules } = specOf(object);
  if (isKind(object, "Service")) {
    const freed = ports?.map((port) =>
      addresses.includes(`${port.nodePort}`) ? { ...port, nodePort: undefined } : port,
    );
    return withSpec(object, { ports: freed });
  }
  const freeHost = (host = "*.invalid"): string => `dry-run-${host.replace("*", "any")}`;
  const moved = rules?.map((rule) =>
    addresses.includes(rule.host ?? "*") ? { ...rule, host: freeHost(rule.host) } : rule,
  );
  return withSpec(object, { rules: moved });
}

/**
 * Why `object` could not be created, by a dry run under the old object's name. Admission runs before the API server
 * finds the name taken, so "AlreadyExists" means that it passed.
 */
export async function creationError(
  { path, ref }: Removal,
  object: KubeObject,
  { cluster }: PlanContext,
): Promise<ApiError | undefined> {
  const named = { ...object, metadata: { ...object.metadata, name: ref.name } };
  const error = await apiErrorOf(cluster.client.create(path.slice(0, path.lastIndexOf("/")), named, AS_DRY_RUN));
  return error?.reason === "AlreadyExists" ? undefined : error;
}

export function noWayBack({ ref }: Removal, why: string): Refusal {
  const fix = "if you accept that, delete it yourself and apply again";
  return {
    message: `${labelOf(ref)} would have to go first, and could not be put back after a failure: ${why}\n${fix}`,
  };
}

/** Marks `old` for deletion before `next` is applied, or says why that is not safe. */
async function planToGoFirst(old: Removal, next: Step, context: PlanContext): Promise<Refusal | undefined> {
  const applied = asApplied(old.live, context.owner);
  const moved = movedFrom(addressesIn(old.live), applied);
  const isService = isKind(old.ref, "Service");
  // Most checks for duplicate hosts ignore an Ingress of the same name, so both are tried under the old name.
  const passesAsOld = async (object: KubeObject): Promise<boolean> => !(await creationError(old, object, context));
  const isProven = isService || ((await passesAsOld(applied)) && (await passesAsOld(next.object)));
  let error: ApiError | undefined;
  if (isService)
    error = await creationError(
      old,
      withSpec(moved, { clusterIP: undefined, clusterIPs: undefined, healthCheckNodePort: undefined }),
      context,
    );
  else if (!isProven) {
    // The old Ingress will be moved off its host for a moment, so check that an update could give the host back.
    error =
      (await creationError(old, moved, context)) ??
      (await apiErrorOf(context.cluster.client.patch(old.path, {}, AS_DRY_RUN)));
  }
  // A rollback goes ahead even if what it replaces could not be restored.
  if (error && context.mode !== "rollback") return noWayBack(old, error.message);
  Object.assign(old, { first: true, blocks: { step: next, isProven } });
  return undefined;
}

function mayBeClash({ ref, refusal }: Step): boolean {
  const types = isKind(ref, "Service") ? ["port-taken"] : ["webhook-denied", "policy-denied"];
  return types.includes(refusal?.type ?? "");
}

export async function freeAddresses({ steps, notes }: Plan, pruned: Removal[], context: PlanContext): Promise<void> {
  for (const next of steps.filter(mayBeClash)) {
    const sharedWith = ({ ref, live }: Removal): string[] =>
      ref.kind === next.ref.kind ? addressesIn(live).filter((held) => addressesIn(next.object).includes(held)) : [];
    const holders = pruned.filter((old) => sharedWith(old).length > 0);
    if (holders.length === 0) continue;
    const elsewhere = await dryRun({ ...next, object: movedFrom(holders.flatMap(sharedWith), next.object) }, context);
    if (elsewhere.refusal) {
      // Only a Service reports this dry run's refusal. For an Ingress it would name a host that the user never wrote.
      if (next.refusal?.type === "port-taken") next.refusal = elsewhere.refusal;
      continue;
    }
    const refusals = await Promise.all(holders.map((old) => planToGoFirst(old, next, context)));
    next.refusal = refusals.find(Boolean);
    for (const old of holders) {
      if (next.refusal) Object.assign(old, { first: undefined, blocks: undefined });
      else {
        const shared = {
          what: isKind(old.ref, "Service") ? "node port" : "host",
          name: sharedWith(old)[0] ?? "",
        } as const;
        notes.push({ type: "removed-first", ref: old.ref, replacement: next.ref, shared });
      }
    }
  }
}
