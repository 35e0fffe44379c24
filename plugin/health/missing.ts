import { CONFIG_MAPS, pathOf, SECRETS } from "../../shared/kube/resources.ts";
import type { Cause } from "./health.ts";

/** Reads the kubelet's words for a Secret, ConfigMap or key that is not there. */
export function missingCause(text: string, who: string, namespace: string | undefined): Cause | undefined {
  const [, key, holder] =
    /couldn't find key (\S+) in (\w+ \S+)/.exec(text) ??
    /references non-existent (?:secret|config) key: (\S+)/.exec(text) ??
    [];
  if (key) {
    const where = holder?.replace(`${namespace}/`, "") ?? `the source of volume ${/volume "(.*?)"/.exec(text)?.[1]}`;
    const message = `${who} needs the key ${key}, which ${where} does not have`;
    return { reason: "MissingKey", outlook: "dependent", message, advice: "add the key, or correct its name" };
  }
  const [, type, name] = /(secret|configmap)s? "(.+?)" not found/.exec(text) ?? [];
  if (!name) return undefined;
  const resource = type === "secret" ? SECRETS : CONFIG_MAPS;
  return {
    reason: type === "secret" ? "MissingSecret" : "MissingConfigMap",
    outlook: "dependent",
    message: `${who} needs the ${resource.kind} ${name}, which is not found`,
    advice: `add it to the app, create it in namespace ${namespace}, or correct the name`,
    missing: pathOf(resource, namespace, name),
  };
}
