import { toJson } from "../../shared/json.ts";
import type { Access } from "./access.ts";
import { ok, type Result } from "./processes.ts";
import { startProxy } from "./proxy.ts";

export const manifests = (objects: object[]): string => objects.map((object) => `---\n${toJson(object)}\n`).join("");

/** `kubectl app apply`, of the app "shop" unless the flags start with another name. */
export function apply(access: Access, objects: object[], flags = "--no-wait"): Promise<Result> {
  return access.app(`apply ${/^\w/.test(flags) ? "" : "shop"} ${flags} -f -`, { stdin: manifests(objects) });
}

export const json = async (pending: Promise<Result>) => JSON.parse(await ok(pending));

/** Runs a command through a proxy, and adds the writes that it made. */
export async function withWrites(access: Access, command: (proxy: Access) => Promise<Result>) {
  const proxy = await startProxy(access);
  const result = await command(proxy);
  const writes = proxy.requests.filter(({ isWrite }) => isWrite);
  return { ...result, writes: writes.map(({ method, path }) => `${method} ${path}`), requests: proxy.requests };
}

/** "configmap/a" and so on, sorted, less what every namespace has. */
export async function names(
  access: Access,
  kinds = "configmaps,secrets,services,deployments,statefulsets,jobs,pvc",
): Promise<string[]> {
  const all = (await ok(access.kubectl(`get ${kinds} -o name`))).split("\n").filter(Boolean);
  return all
    .map((name) => name.replace(/\.[^/]*\//, "/"))
    .filter((name) => !name.endsWith("/kube-root-ca.crt"))
    .sort();
}

export const field = (access: Access, object: string, path: string): Promise<string> =>
  ok(access.kubectl(["get", object, "-o", `jsonpath={${path}}`]));

export const configMap = (name: string, data: object = { key: "value" }) => ({
  apiVersion: "v1",
  kind: "ConfigMap",
  metadata: { name },
  data,
});

export const secret = (name: string, stringData: object) => ({
  apiVersion: "v1",
  kind: "Secret",
  metadata: { name },
  stringData,
});

export const service = (name: string, spec: object = {}) => ({
  apiVersion: "v1",
  kind: "Service",
  metadata: { name },
  spec: { selector: { app: name }, ports: [{ port: 8080 }], ...spec },
});

export const claim = (name: string, spec: object = {}) => ({
  apiVersion: "v1",
  kind: "PersistentVolumeClaim",
  metadata: { name },
  spec: { accessModes: ["ReadWriteOnce"], resources: { requests: { storage: "1Gi" } }, ...spec },
});

export interface Parts {
  spec?: object;
  pod?: object;
  container?: object;
}

function template(name: string, { pod, container }: Parts) {
  return {
    metadata: { labels: { app: name } },
    spec: {
      terminationGracePeriodSeconds: 1,
      containers: [{ name: "main", image: "test.local/busybox:1", ...container }],
      ...pod,
    },
  };
}

const controller =
  (kind: string) =>
  (name: string, parts: Parts = {}) => ({
    apiVersion: "apps/v1",
    kind,
    metadata: { name },
    spec: { selector: { matchLabels: { app: name } }, template: template(name, parts), ...parts.spec },
  });

export const deployment = controller("Deployment");
export const daemonSet = controller("DaemonSet");
export const statefulSet = (name: string, parts: Parts = {}) =>
  controller("StatefulSet")(name, { ...parts, spec: { serviceName: name, ...parts.spec } });

export const job = (name: string, parts: Parts = {}) => ({
  apiVersion: "batch/v1",
  kind: "Job",
  metadata: { name },
  spec: { template: template(name, { ...parts, pod: { restartPolicy: "Never", ...parts.pod } }), ...parts.spec },
});

export const cronJob = (name: string, { spec, ...parts }: Parts = {}) => ({
  apiVersion: "batch/v1",
  kind: "CronJob",
  metadata: { name },
  spec: { schedule: "@yearly", concurrencyPolicy: "Forbid", jobTemplate: { spec: job(name, parts).spec }, ...spec },
});

export const shell = (script: string) => ({ command: ["sh", "-c", script] });

export const widgetCrd = (group: string) => ({
  apiVersion: "apiextensions.k8s.io/v1",
  kind: "CustomResourceDefinition",
  metadata: { name: `widgets.${group}` },
  spec: {
    group,
    scope: "Namespaced",
    names: { kind: "Widget", plural: "widgets" },
    versions: [
      {
        name: "v1",
        served: true,
        storage: true,
        subresources: { status: {} },
        schema: { openAPIV3Schema: { type: "object", "x-kubernetes-preserve-unknown-fields": true } },
      },
    ],
  },
});
