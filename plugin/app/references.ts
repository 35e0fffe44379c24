import type { V1KeyToPath, V1PodSpec } from "@kubernetes/client-node";
import { items } from "../../shared/defaults/pod.ts";

interface Use {
  kind: "Secret" | "ConfigMap";
  name?: string;
  /** All of them, if `undefined`. */
  keys?: string[];
}

function use(kind: Use["kind"], source?: { name?: string; key?: string; items?: V1KeyToPath[] }): Use[] {
  if (!source) return [];
  return [
    {
      kind,
      name: source.name,
      keys: source.key ? [source.key] : source.items && items(source.items).map(({ key }) => key),
    },
  ];
}

/** The Secrets and ConfigMaps that a pod's containers read. */
export function usesOf({ containers, initContainers, volumes }: V1PodSpec): Use[] {
  const ofContainers = [...items(initContainers), ...items(containers)].flatMap(({ env, envFrom }) => [
    ...items(env).flatMap(({ valueFrom }) => [
      ...use("Secret", valueFrom?.secretKeyRef),
      ...use("ConfigMap", valueFrom?.configMapKeyRef),
    ]),
    ...items(envFrom).flatMap(({ secretRef, configMapRef }) => [
      ...use("Secret", secretRef),
      ...use("ConfigMap", configMapRef),
    ]),
  ]);
  const sources = items(volumes).flatMap(({ secret, configMap, projected }) => [
    { secret: secret && { name: secret.secretName, items: secret.items }, configMap },
    ...items(projected?.sources),
  ]);
  return [
    ...ofContainers,
    ...sources.flatMap(({ secret, configMap }) => [...use("Secret", secret), ...use("ConfigMap", configMap)]),
  ];
}
