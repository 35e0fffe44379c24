import type { V1PodSpec } from "@kubernetes/client-node";
import { containersOf, items } from "../../../shared/defaults/pod.ts";
import { isKind, type KubeObject } from "../../../shared/kube/objects.ts";
import { CONFIG_MAPS, pathOf, type Resource, SECRETS, SERVICE_ACCOUNTS } from "../../../shared/kube/resources.ts";
import type { Run } from "./run.ts";

// Files may hold ConfigMaps, Secrets and accounts that the cluster lacks, or has in another version. Trial pods get
// copies under other names, so that no live object changes.

/** A part of a pod's spec that names an object: in its field `name`, unless another is given. */
type Reference = [resource: Resource, holder: object | undefined, field?: string];

function* referencesIn(spec: V1PodSpec): Generator<Reference> {
  yield [SERVICE_ACCOUNTS, spec, "serviceAccountName"];
  yield [SERVICE_ACCOUNTS, spec, "serviceAccount"];
  for (const secret of items(spec.imagePullSecrets)) yield [SECRETS, secret];
  for (const { valueFrom } of containersOf(spec).flatMap(({ env }) => items(env))) {
    yield [SECRETS, valueFrom?.secretKeyRef];
    yield [CONFIG_MAPS, valueFrom?.configMapKeyRef];
  }
  for (const { secretRef, configMapRef } of containersOf(spec).flatMap(({ envFrom }) => items(envFrom))) {
    yield [SECRETS, secretRef];
    yield [CONFIG_MAPS, configMapRef];
  }
  for (const { secret, configMap, projected } of items(spec.volumes)) {
    yield [SECRETS, secret, "secretName"];
    yield [CONFIG_MAPS, configMap];
    for (const source of items(projected?.sources)) yield [SECRETS, source.secret];
    for (const source of items(projected?.sources)) yield [CONFIG_MAPS, source.configMap];
  }
}

/** Points a trial pod at the copies, which it makes when they are first named. */
export type UseCopies = (spec: V1PodSpec) => Promise<V1PodSpec>;

export function copiesOf(objects: readonly KubeObject[], run: Run): UseCopies {
  const { client, namespace } = run.cluster;
  const copies = new Map<KubeObject, Promise<string>>();

  async function copy(object: KubeObject, resource: Resource): Promise<string> {
    const { name = "" } = object.metadata;
    // A live account has rights that a copy would lack.
    if (resource === SERVICE_ACCOUNTS && (await client.get(pathOf(resource, namespace, name)))) return name;
    const metadata = run.metadata(`${run.name}-${name}`.slice(0, 253));
    const made = await client.create(pathOf(resource, namespace), { ...object, metadata });
    return made.metadata.name ?? "";
  }

  return async (original): Promise<V1PodSpec> => {
    const spec = structuredClone(original);
    for (const [resource, holder, field = "name"] of referencesIn(spec)) {
      const name = holder && Reflect.get(holder, field);
      const object = objects.find((each) => isKind(each, resource.kind) && each.metadata.name === name);
      if (!holder || !object) continue;
      if (!copies.has(object)) copies.set(object, copy(object, resource));
      Reflect.set(holder, field, await copies.get(object));
    }
    return spec;
  };
}
