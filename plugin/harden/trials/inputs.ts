import type { V1PodSpec } from "@kubernetes/client-node";
import { referencesOf } from "../../../shared/defaults/references.ts";
import { isKind, type KubeObject } from "../../../shared/kube/objects.ts";
import { CONFIG_MAPS, pathOf, type Resource, SECRETS, SERVICE_ACCOUNTS } from "../../../shared/kube/resources.ts";
import type { TrialRun } from "./run.ts";

// Files may hold ConfigMaps, Secrets and accounts that the cluster lacks, or has in another version. Trial pods get
// copies under other names, so that no live object changes.

const RESOURCES = { Secret: SECRETS, ConfigMap: CONFIG_MAPS, ServiceAccount: SERVICE_ACCOUNTS };

/** Points a trial pod at the copies, and creates each on first use. `harmless` gives a pod spec for the expiry Job. */
export type UseCopies = (spec: V1PodSpec, harmless: () => V1PodSpec) => Promise<V1PodSpec>;

export function copiesOf(objects: readonly KubeObject[], run: TrialRun): UseCopies {
  const { client, namespace } = run.cluster;
  const copies = new Map<KubeObject, Promise<string>>();

  async function copy(object: KubeObject, resource: Resource, harmless: () => V1PodSpec): Promise<string> {
    const { name = "" } = object.metadata;
    if (resource === SECRETS) await run.expireWhenSilent(harmless());
    // A live account has rights that a copy would lack.
    if (resource === SERVICE_ACCOUNTS && (await client.get(pathOf(resource, namespace, name)))) return name;
    const metadata = run.metadata(`${run.name}-${name}`.slice(0, 253));
    const made = await client.create(pathOf(resource, namespace), { ...object, metadata });
    return made.metadata.name ?? "";
  }

  return async (original, harmless): Promise<V1PodSpec> => {
    const spec = structuredClone(original);
    for (const { kind, name, holder, field } of referencesOf(spec)) {
      const object = objects.find((each) => isKind(each, kind) && each.metadata.name === name);
      if (!object) continue;
      if (!copies.has(object)) copies.set(object, copy(object, RESOURCES[kind], harmless));
      holder[field] = await copies.get(object);
    }
    return spec;
  };
}
