import type { KubeObject } from "../../../shared/kube/objects.ts";
import { toBase64 } from "../../../shared/kube/secret-data.ts";
import { recipeAnnotation } from "../../app/generated.ts";
import { registryOf } from "../../app/images.ts";
import { derivedName, headlessName } from "../../app/names.ts";
import type { Keys, ValueSource } from "../schema/data.ts";
import type { Contents, ResolvedWorkload } from "../workload.ts";
import { configMapData, entriesOf, object, typeOf, unlessEmpty, type Workload } from "../workload.ts";

function bytesOf(source: ValueSource | string, contents: Contents): Buffer {
  return typeof source === "string" ? Buffer.from(source) : (contents.get(source)?.[0]?.bytes ?? Buffer.alloc(0));
}

/** Each key with its value: those of the env file, then those that are written beside it. */
function valuesOf(written: Keys<ValueSource | string>, contents: Contents): Map<string, Buffer> {
  const { fromEnvFile: _, ...keys } = written;
  const values = new Map(contents.get(written)?.map(({ path = "", bytes }) => [path, bytes]));
  for (const [key, value] of entriesOf(keys)) values.set(key, bytesOf(value, contents));
  return values;
}

export function configOf({ spec, contents }: ResolvedWorkload): KubeObject[] {
  return entriesOf(spec.config).map(([name, keys]) =>
    object("v1", "ConfigMap", name, configMapData([...valuesOf(keys, contents)])),
  );
}

export function secretsOf({ spec, contents }: ResolvedWorkload): KubeObject[] {
  return entriesOf(spec.secrets).map(([name, written]) => {
    const { fromEnvFile: _, ...keys } = written;
    const generated = new Map(entriesOf(keys).flatMap(([key, { generate }]) => (generate ? [[key, generate]] : [])));
    const supplied = [...valuesOf(written, contents)].filter(([key]) => !generated.has(key));
    const data = unlessEmpty(Object.fromEntries(supplied.map(([key, bytes]) => [key, bytes.toString("base64")])));
    const annotations = generated.size > 0 ? recipeAnnotation({ keys: Object.fromEntries(generated) }) : undefined;
    return object("v1", "Secret", name, { type: "Opaque", data }, annotations);
  });
}

export const DOCKER_CONFIG = ".dockerconfigjson";

export function pullSecretOf({ name, spec: { registry } }: Workload): string | undefined {
  return typeof registry === "object" ? derivedName(name, "registry") : registry;
}

export function registryLoginOf(workload: ResolvedWorkload): KubeObject[] {
  const { registry, image = "" } = workload.spec;
  if (typeof registry !== "object") return [];
  // A file's last line end is no part of a password.
  const line = (valueSource: ValueSource | string): string =>
    bytesOf(valueSource, workload.contents)
      .toString()
      .replace(/\r?\n$/, "");
  const [username, password] = [line(registry.username), line(registry.password)];
  const auth = toBase64(`${username}:${password}`);
  const config = JSON.stringify({ auths: { [registry.server ?? registryOf(image)]: { username, password, auth } } });
  const body = { type: "kubernetes.io/dockerconfigjson", data: { [DOCKER_CONFIG]: toBase64(config) } };
  return [object("v1", "Secret", pullSecretOf(workload) ?? "", body)];
}

const TLS = { type: "kubernetes.io/tls" };

export function certificateName(workload: string): string {
  return derivedName(workload, "certificate");
}

function authorityName(app: string): string {
  return derivedName(app, "ca");
}

/** The app's CA. No pod mounts it: its key stays in this Secret. */
export function authorityOf(app: string, lifetime: string | undefined): KubeObject {
  return object("v1", "Secret", authorityName(app), TLS, recipeAnnotation({ authority: true, lifetime }));
}

export function certificateOf(workload: ResolvedWorkload): KubeObject[] {
  const { name, spec, namespace = workload.appNamespace } = workload;
  if (!spec.certificate || workload.certificateOf) return [];
  const { names = [], subject, days = 365, lifetime } = spec.certificate;
  const hosts = typeOf(spec) === "StatefulSet" ? [name, headlessName(name), `*.${headlessName(name)}`] : [name];
  const domains = ["", `.${namespace}`, `.${namespace}.svc`, `.${namespace}.svc.cluster.local`];
  const own = hosts.flatMap((host) => domains.map((domain) => host + domain));
  const certificate = {
    issuer: authorityName(workload.app),
    commonName: subject?.commonName ?? name,
    organizations: subject?.organizations ?? [],
    names: [...new Set([...own, "localhost", "127.0.0.1", ...names])],
    days,
    lifetime,
  };
  return [object("v1", "Secret", certificateName(name), TLS, recipeAnnotation({ certificate }))];
}
