import type { V1KeyToPath, V1PodSpec } from "@kubernetes/client-node";
import { containersOf, items } from "./pod.ts";

/** The part of a pod's spec that names an object, and perhaps some of its keys. */
interface Holder {
  name?: string;
  secretName?: string;
  serviceAccountName?: string;
  serviceAccount?: string;
  key?: string;
  items?: V1KeyToPath[];
  optional?: boolean;
}

/** One place where a pod names a Secret, a ConfigMap or its account. */
export interface Reference {
  kind: "Secret" | "ConfigMap" | "ServiceAccount";
  name?: string;
  through: "env" | "volume" | "projected volume" | "image pull" | "account";
  /** The keys that it reads. All of them, if `undefined`. */
  keys?: string[];
  optional?: boolean;
  /** `holder[field]` is the name in the spec itself, so writing it points the pod at another object. */
  holder: Holder;
  field: "name" | "secretName" | "serviceAccountName" | "serviceAccount";
}

function reference(
  kind: Reference["kind"],
  through: Reference["through"],
  holder: Holder | undefined,
  field: Reference["field"] = "name",
): Reference[] {
  if (!holder) return [];
  const keys = holder.key ? [holder.key] : holder.items && items(holder.items).map(({ key }) => key);
  return [{ kind, name: holder[field], through, keys, optional: holder.optional, holder, field }];
}

/** Every Secret, ConfigMap and account that a pod names. Those of its variables come first, then those of its volumes. */
export function referencesOf(spec: V1PodSpec): Reference[] {
  const either = (through: Reference["through"], secret?: Holder, configMap?: Holder): Reference[] => [
    ...reference("Secret", through, secret, through === "volume" ? "secretName" : "name"),
    ...reference("ConfigMap", through, configMap),
  ];
  const accountFields = (["serviceAccountName", "serviceAccount"] as const).filter((field) => spec[field]);
  return [
    ...containersOf(spec).flatMap(({ env, envFrom }) => [
      ...items(env).flatMap(({ valueFrom }) => either("env", valueFrom?.secretKeyRef, valueFrom?.configMapKeyRef)),
      ...items(envFrom).flatMap(({ secretRef, configMapRef }) => either("env", secretRef, configMapRef)),
    ]),
    ...items(spec.volumes).flatMap(({ secret, configMap, projected }) => [
      ...either("volume", secret, configMap),
      ...items(projected?.sources).flatMap((source) => either("projected volume", source.secret, source.configMap)),
    ]),
    ...items(spec.imagePullSecrets).flatMap((secret) => reference("Secret", "image pull", secret)),
    ...accountFields.flatMap((field) => reference("ServiceAccount", "account", spec, field)),
  ];
}
