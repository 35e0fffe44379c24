import { describe, expect, test } from "vitest";
import { recipeOf } from "../../../plugin/app/generated.ts";
import { tempDir } from "../../harness/index.ts";
import { workload } from "../../harness/workloads.ts";
import { expansion } from "./expansion.ts";

const web = (spec: string, options?) => expansion(workload("web", `image: ghcr.io/acme/web:1\n${spec}`), options);
const SELECTOR = { "app.kubernetes.io/name": "web", "app.kubernetes.io/instance": "shop" };

describe("the controller", () => {
  test("an image alone gives a Deployment that rolls with none unavailable, and an account with no token", () => {
    const { names, get, pod } = web("");
    expect(names).toEqual(["ServiceAccount/web", "Deployment/web"]);
    expect(get("Deployment").spec).toMatchObject({ replicas: 1, strategy: { rollingUpdate: { maxUnavailable: 0 } } });
    expect(get("Deployment").spec.selector).toEqual({ matchLabels: SELECTOR });
    expect(pod()).toMatchObject({ serviceAccountName: "web", automountServiceAccountToken: false });
  });

  test("storage gives a parallel StatefulSet whose pods find each other before they are ready", () => {
    const { get, pod } = web("storage: {/var/lib/db: {size: 2Gi, class: fast}, /data: 1Gi}\nservice: false");
    const { spec } = get("StatefulSet");
    expect(spec).toMatchObject({ podManagementPolicy: "Parallel", serviceName: "web-headless" });
    expect(spec.volumeClaimTemplates.map(({ metadata }) => metadata)).toEqual([
      { name: "data" },
      { name: "var-lib-db" },
    ]);
    expect(spec.volumeClaimTemplates[1].spec.storageClassName).toBe("fast");
    expect(pod("StatefulSet").securityContext).toEqual({ fsGroup: 65532, fsGroupChangePolicy: "OnRootMismatch" });
    expect(get("Service").spec).toEqual({ clusterIP: "None", publishNotReadyAddresses: true, selector: SELECTOR });
  });

  test("a schedule gives a CronJob whose runs do not overlap and are not probed", () => {
    const { get, pod, container } = web("schedule: 0 3 * * *\nports: {metrics: 9090}");
    expect(get("CronJob").spec).toMatchObject({ schedule: "0 3 * * *", concurrencyPolicy: "Forbid" });
    expect(pod("CronJob").restartPolicy).toBe("Never");
    expect(container("CronJob").readinessProbe).toBeUndefined();
  });

  test.each([
    ["replicas: 1", false],
    ["replicas: 2", true],
    ["autoscale: {max: 2}", true],
  ])("%s has a disruption budget and a spread: %s", (spec, several) => {
    const { names, pod } = web(spec);
    expect(names.includes("PodDisruptionBudget/web")).toBe(several);
    expect(pod().topologySpreadConstraints?.[0].whenUnsatisfiable).toBe(several ? "ScheduleAnyway" : undefined);
  });

  test("an autoscaler has the replicas to itself, and a missing request is a warning", () => {
    const { get, warnings } = web("autoscale: {min: 2, max: 5, cpu: 70}");
    expect(get("Deployment").spec).not.toHaveProperty("replicas");
    expect(get("HorizontalPodAutoscaler").spec.metrics[0].resource.target.averageUtilization).toBe(70);
    expect(warnings).toEqual([expect.stringContaining("container web has no resources.cpu")]);
    expect(web("autoscale: {max: 5}\nresources: {cpu: 1}").warnings).toEqual([]);
  });

  test("a rollout without a surge may take a pod down", () => {
    const { rollingUpdate } = web("strategy: {maxSurge: 0}").get("Deployment").spec.strategy;
    expect(rollingUpdate).toEqual({ maxSurge: 0, maxUnavailable: 1 });
  });

  test("a pod behind a Service pauses before it stops, within its grace period", () => {
    const pause = (more: string) => web(`ports: {http: 80}\n${more}`).container().lifecycle?.preStop;
    expect(pause("")).toEqual({ sleep: { seconds: 5 } });
    expect(pause("pod: {terminationGracePeriodSeconds: 4}")).toEqual({ sleep: { seconds: 2 } });
    expect(pause("pod: {terminationGracePeriodSeconds: 1}")).toBeUndefined();
    expect(pause("container: {lifecycle: {preStop: {exec: {command: [quit]}}}}")).toEqual({
      exec: { command: ["quit"] },
    });
  });
});

describe("the container", () => {
  test("values keep the text that was typed", () => {
    const { env, args } = web("env: {A: 1.10, B: 010, C: no, D: 12345678901234567890}\nargs: [0x10, on]").container();
    expect(env.map(({ value }) => value)).toEqual(["1.10", "010", "no", "12345678901234567890"]);
    expect(args).toEqual(["0x10", "on"]);
  });

  test("a variable comes after those that it uses", () => {
    const { env } = web("env: {URL: 'db://$(USER):$(PASSWORD)@db', PASSWORD: {secret: a/b}, USER: me}").container();
    expect(env.map(({ name }) => name)).toEqual(["USER", "PASSWORD", "URL"]);
  });

  test("CPU is only requested; memory and extended resources are limited too", () => {
    expect(web("resources: {cpu: 0.5, memory: 1Gi, nvidia.com/gpu: 1}").container().resources).toEqual({
      requests: { cpu: "0.5", memory: "1Gi", "nvidia.com/gpu": "1" },
      limits: { memory: "1Gi", "nvidia.com/gpu": "1" },
    });
  });

  test("the first TCP port is probed by default, and liveness only on request", () => {
    const plain = web("ports: {dns: 53/udp, http: 80}").container();
    expect(plain.readinessProbe.tcpSocket).toEqual({ port: "http" });
    expect(plain.startupProbe.failureThreshold * plain.startupProbe.periodSeconds).toBe(600);
    expect(plain.livenessProbe).toBeUndefined();
    const live = web("ports: {http: 80}\nhealth: {http: /ready, scheme: HTTPS, live: {http: /alive}}").container();
    expect(live.livenessProbe.httpGet).toEqual({ path: "/alive", port: "http", scheme: "HTTPS" });
    expect(web("ports: {rpc: 9000}\nhealth: {grpc: rpc}").container().readinessProbe.grpc).toEqual({ port: 9000 });
    expect(web("ports: {http: 80}\nhealth: false").container().readinessProbe).toBeUndefined();
  });

  test("sidecars are native and come first; only a container without an image has the Workload's environment", () => {
    const { pod } = web(
      "env: {A: a}\nmounts: {/x: {emptyDir: {}}}\ninit: {seed: {}}\nsidecars: {proxy: {image: envoy}}",
    );
    const [proxy, seed] = pod().initContainers;
    expect(proxy).toMatchObject({ name: "proxy", restartPolicy: "Always", volumeMounts: [{ mountPath: "/x" }] });
    expect(proxy.env).toBeUndefined();
    expect(seed).toMatchObject({ image: "ghcr.io/acme/web:1", env: [{ name: "A", value: "a" }] });
  });
});

describe("the network", () => {
  test("a Service targets ports by name, and TCP and UDP may share a number", () => {
    const { ports } = web("ports: {dns: 53/udp, dns-tcp: 53, http: {port: 8080, servicePort: 80}}").get("Service").spec;
    expect(ports).toEqual([
      { name: "dns", port: 53, targetPort: "dns", protocol: "UDP" },
      { name: "dns-tcp", port: 53, targetPort: "dns-tcp", protocol: "TCP" },
      { name: "http", port: 80, targetPort: "http", protocol: "TCP" },
    ]);
  });

  test("expose gives an Ingress of the default class", () => {
    const { spec } = web("ports: {a: 1, b: 2}\nexpose: {host: a.example, port: b, path: /x, tls: true}").get("Ingress");
    const paths = [{ path: "/x", pathType: "Prefix", backend: { service: { name: "web", port: { name: "b" } } } }];
    expect(spec).toEqual({
      tls: [{ hosts: ["a.example"], secretName: "web-tls" }],
      rules: [{ host: "a.example", http: { paths } }],
    });
  });

  test("with a gateway it gives an HTTPRoute to the Service's port", () => {
    const { get, names } = web(
      "ports: {a: {port: 8080, servicePort: 80}}\nexpose: {host: a.b, gateway: 'edge/main:https'}",
    );
    expect(names).not.toContain("Ingress/web");
    expect(get("HTTPRoute").spec.parentRefs).toEqual([{ namespace: "edge", name: "main", sectionName: "https" }]);
    expect(get("HTTPRoute").spec.rules[0].backendRefs).toEqual([{ name: "web", port: 80 }]);
  });
});

describe("files and secrets", () => {
  test("files take text, binary files, directories and modes", () => {
    const logo = Buffer.from([0x89, 0xff, 0]);
    const directory = tempDir({ "site/img/a logo.png": logo, "site/index.html": "home", "run.sh": "#!/bin/sh" });
    const files =
      "files: {/www: {fromFile: site}, /bin/run: {fromFile: run.sh}, /etc/index.html: {text: x, mode: 0440}}";
    const { get, pod, container } = web(files, { directory });
    const { data, binaryData } = get("ConfigMap");
    const seen = container().volumeMounts.flatMap(({ name, mountPath, subPath }) =>
      pod()
        .volumes.find((volume) => volume.name === name)
        .configMap.items.filter(({ path }) => !subPath || path === subPath)
        .map(({ key, path, mode }) => [
          subPath ? mountPath : `${mountPath}/${path}`,
          data[key] ?? binaryData[key],
          mode,
        ]),
    );
    expect(seen).toEqual([
      ["/www/img/a logo.png", logo.toString("base64"), undefined],
      ["/www/index.html", "home", undefined],
      ["/bin/run", "#!/bin/sh", 0o755],
      ["/etc/index.html", "x", 0o440],
    ]);
  });

  test("the ConfigMap's name follows its content, and not the order of the files", () => {
    const name = (files: string) => web(`files: ${files}`).get("ConfigMap").metadata.name;
    expect(name("{/a/x: one, /b/x: two}")).toBe(name("{/b/x: two, /a/x: one}"));
    expect(name("{/a/x: one, /b/x: two}")).not.toBe(name("{/a/x: two, /b/x: one}"));
  });

  test("a claim that is mounted twice is one volume", () => {
    const { pod, container } = web("mounts: {/a: {claim: c, subPath: a}, /b: {claim: c, readOnly: true}}");
    expect(pod().volumes).toHaveLength(1);
    expect(container().volumeMounts).toHaveLength(2);
  });

  test("a Secret holds supplied values, and for generated ones only a recipe", () => {
    const secret = web("secrets: {auth: {a: {generate: 32}, b: {fromEnv: B}}}", { env: { B: "hi" } }).get("Secret");
    expect(secret.data).toEqual({ b: btoa("hi") });
    expect(recipeOf(secret).keys).toEqual({ a: 32 });
  });

  test("a login is for the image's registry, and drops the line end of a password file", () => {
    const directory = tempDir({ token: "t0ken\r\n" });
    const { get, pod } = web("registry: {username: ci, password: {fromFile: token}}", { directory });
    expect(JSON.parse(atob(get("Secret").data[".dockerconfigjson"])).auths).toEqual({
      "ghcr.io": { username: "ci", password: "t0ken", auth: btoa("ci:t0ken") },
    });
    expect(pod().imagePullSecrets).toEqual([{ name: "web-registry" }]);
  });
});

describe("the account", () => {
  test("permissions give a token, and each resource its API group", () => {
    const { get, pod } = web(
      "permissions: [{resources: [pods/log, deployments/scale, issuers.cert-manager.io], verbs: [get]}]",
    );
    expect(pod().automountServiceAccountToken).toBe(true);
    expect(get("Role").rules.map(({ apiGroups, resources }) => [...apiGroups, ...resources])).toEqual([
      ["", "pods/log"],
      ["apps", "deployments/scale"],
      ["cert-manager.io", "issuers"],
    ]);
  });

  test("cluster-scoped names include the namespace", () => {
    const { get } = web("clusterPermissions: [{resources: [nodes], verbs: [get]}]");
    expect(get("ClusterRoleBinding/kubectl-app:prod:web").subjects).toEqual([
      { kind: "ServiceAccount", name: "web", namespace: "prod" },
    ]);
  });

  test("an account that exists is not made, and decides about its token", () => {
    const { names, pod } = web("serviceAccount: {name: shared}");
    expect(names).toEqual(["Deployment/web"]);
    expect(pod().serviceAccountName).toBe("shared");
    expect(pod()).not.toHaveProperty("automountServiceAccountToken");
  });
});

describe("before and extends", () => {
  const input =
    workload("worker", "extends: api\nenv: {ROLE: worker}") +
    workload("night", "extends: worker\nschedule: '@daily'") +
    workload("other", "image: other") +
    workload("api", {
      image: "api:1",
      ports: { http: 80 },
      env: { ROLE: "api", DB: "db" },
      files: { "/etc/a": "a" },
      certificate: { path: "/tls" },
      waitFor: ["db:5432"],
      permissions: [{ clusterRole: "view" }],
      pod: { nodeSelector: { pool: "apps" }, affinity: { podAntiAffinity: {} } },
      before: { migrate: { command: ["migrate"] } },
    });

  test("a job has its Workload's image, env, mounts, account, waitFor and nodes, and is not behind its Service", () => {
    const { get, pod, container, names } = expansion(input);
    const { image, env, volumeMounts } = container("Deployment/api");
    expect(container("Job")).toEqual({ name: "api-migrate", command: ["migrate"], image, env, volumeMounts });
    expect(pod("Job")).toMatchObject({ serviceAccountName: "api", nodeSelector: { pool: "apps" } });
    expect(pod("Job").affinity?.podAntiAffinity).toBeUndefined();
    const { labels, annotations } = get("Job").spec.template.metadata;
    expect(annotations).toEqual({ "kubectl-app.dev/wait-for": "db:5432" });
    expect(labels).not.toMatchObject(get("Service").spec.selector);
    expect(new Set(names).size).toBe(names.length);
  });

  test("a job gates its Workload and those that extend it, and no other", () => {
    expect(expansion(input).get("Job").metadata.annotations["kubectl-app.dev/gates"]).toBe("api,night,worker");
  });

  test("extends passes on the image, env, mounts and account through any number of steps, and no ports", () => {
    const { pod, container, names } = expansion(input);
    expect(container("CronJob")).toMatchObject({ image: "api:1", env: [{ value: "worker" }, { value: "db" }] });
    expect(pod("CronJob")).toMatchObject({ serviceAccountName: "api", automountServiceAccountToken: true });
    expect(pod("CronJob").volumes[0].secret.secretName).toBe("api-certificate");
    expect(names.filter((name) => /^(Service|Secret)/.test(name)).sort()).toEqual([
      "Secret/api-certificate",
      "Secret/shop-ca",
      "Service/api",
      "ServiceAccount/api",
      "ServiceAccount/other",
    ]);
  });
});

describe("Kubernetes' own fields", () => {
  test("they merge last: lists by name, and null deletes", () => {
    const { env, startupProbe, readinessProbe } = web(`ports: {http: 80}
env: {A: a, B: b}
container:
  env: [{name: B, valueFrom: {fieldRef: {fieldPath: metadata.name}}}, {name: C, value: c}]
  startupProbe: null
pod: {containers: [{name: web, readinessProbe: {httpGet: {port: 80}}}]}`).container();
    expect(env.map((variable) => Object.keys(variable)[1])).toEqual(["value", "valueFrom", "value"]);
    expect(startupProbe).toBeUndefined();
    expect(readinessProbe).toEqual({ httpGet: { port: 80 }, periodSeconds: 5, timeoutSeconds: 3, failureThreshold: 3 });
  });

  test("a patch for a kind means the object of the Workload's name, and KIND/NAME any other", () => {
    const patches = "patches: {Service: {spec: {type: NodePort}}, Service/web-headless: {metadata: {labels: {a: b}}}}";
    const { get } = web(`ports: {a: 1}\nstorage: {/d: 1Gi}\n${patches}`);
    expect([get("Service/web").spec.type, get("Service/web").metadata.labels.a]).toEqual(["NodePort", undefined]);
    expect([get("Service/web-headless").spec.type, get("Service/web-headless").metadata.labels.a]).toEqual([
      undefined,
      "b",
    ]);
  });

  test("labels never reach a selector or a claim template", () => {
    const { metadata, spec } = web("storage: {/d: 1Gi}\nlabels: {a: 1.0}\npodLabels: {b: c}").get("StatefulSet");
    expect(metadata.labels).toEqual({ ...SELECTOR, a: "1.0" });
    expect(spec.template.metadata.labels).toEqual({ ...SELECTOR, b: "c" });
    expect([spec.selector.matchLabels, spec.volumeClaimTemplates[0].metadata]).toEqual([SELECTOR, { name: "d" }]);
  });
});

describe("names", () => {
  test("derived ones fit their limit and stay distinct when cut", () => {
    const spec = { image: "i", files: { "/a": "a" }, certificate: { path: "/tls" }, before: { one: {}, two: {} } };
    const { objects, names } = expansion(["a", "b"].map((end) => workload("w".repeat(62) + end, spec)).join(""));
    expect(objects.filter(({ metadata }) => metadata.name.length > 63)).toEqual([]);
    expect(new Set(names).size).toBe(13);
  });

  test("hashes are the same in every release, or an upgrade of the plugin would roll every app", () => {
    const { names, pod } = web("files: {/a: a}\nmounts: {/b: {secret: b}}");
    expect([names[1], ...pod().volumes.map(({ name }) => name)]).toEqual([
      "ConfigMap/web-files-88cd4328ec",
      "secret-c650b93d72",
      "files-6b1074fa90",
    ]);
  });
});
