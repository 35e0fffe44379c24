import { readFileSync, symlinkSync } from "node:fs";
import { join } from "node:path";
import { load, loadAll } from "js-yaml";
import { describe, expect, test } from "vitest";
import { claim, configMap, deployment, job, json, manifests, service, widgetCrd } from "../harness/apps.ts";
import { annotated } from "../harness/charts.ts";
import { offline, ok, repoPath, run, tempDir } from "../harness/index.ts";
import { workload } from "../harness/workloads.ts";

const SYNC_WAVE = "argocd.argoproj.io/sync-wave";
const plain = (apiVersion: string, kind: string, more = {}) => ({ apiVersion, kind, metadata: { name: "a" }, ...more });

async function wavesOf(stdin: string) {
  const { items } = await json(offline.app("render shop -f - --argocd -o json", { stdin }));
  return Object.fromEntries(
    items.map(({ kind, metadata: { name, annotations } }) => [
      `${kind} ${annotations["kubectl-app.dev/before"] ?? name}`,
      annotations[SYNC_WAVE],
    ]),
  );
}

describe.concurrent("render --argocd", () => {
  test("runs before jobs in order, after what they need and before what they block", async () => {
    const waves = await wavesOf(
      workload("db", "image: db\nports: {sql: 5432}") +
        workload("api", 'image: api\nports: {http: 80}\nbefore: {migrate: {}, seed: {}}\nwaitFor: ["db:5432"]') +
        workload("worker", "extends: api") +
        workload("front", 'image: front\nwaitFor: ["http://api.shop.svc/healthz"]'),
    );
    expect(waves).toMatchObject({
      "ServiceAccount api": "-2",
      "Service db": "-2",
      "Deployment db": "0",
      "Job api-migrate": "0",
      "Job api-seed": "1",
      "Deployment api": "2",
      "Deployment worker": "2",
      // In an earlier wave it would never be healthy, and the api would never be synced.
      "Deployment front": "2",
    });
  });

  test("puts a workload no earlier than one whose address it is given, unless a job calls it", async () => {
    const waves = await wavesOf(
      workload("db", "image: db\nports: {sql: 5432}\nenv: {POSTGRES_DB: api}") +
        workload("auth", 'image: auth\nports: {http: 80}\nenv: {CALLBACK: "http://api/login"}') +
        workload("api", 'image: api\nports: {http: 80}\nbefore: {migrate: {}}\nenv: {AUTH: "auth:80"}') +
        workload("front", 'image: front\nenv: {API: "http://api.shop.svc/v1"}') +
        workload("proxy", 'image: proxy\nargs: ["--upstream=api:80"]'),
    );
    const ofDeployments = ["db", "auth", "api", "front", "proxy"].map((name) => waves[`Deployment ${name}`]);
    expect(ofDeployments).toEqual(["0", "0", "1", "1", "1"]);
  });

  test("orders kinds as apply does, and puts nothing before what it needs to become healthy", async () => {
    const pod = { volumes: [{ name: "data", persistentVolumeClaim: { claimName: "used" } }] };
    const waves = await wavesOf(
      manifests([
        widgetCrd("example.com"),
        configMap("a"),
        plain("rbac.authorization.k8s.io/v1", "RoleBinding"),
        deployment("a", { pod }),
        claim("used"),
        claim("unused"),
        service("a", { type: "LoadBalancer" }),
        plain("cert-manager.io/v1", "Certificate"),
        plain("admissionregistration.k8s.io/v1", "ValidatingWebhookConfiguration", {
          webhooks: [{ rules: [{ apiGroups: ["example.com"], resources: ["widgets"] }] }],
        }),
        plain("example.com/v1", "Widget"),
        plain("networking.k8s.io/v1", "Ingress"),
        annotated(configMap("own"), { [SYNC_WAVE]: "7" }),
        annotated(job("hook"), { "helm.sh/hook": "pre-install" }),
      ]),
    );
    expect(waves).toEqual({
      "CustomResourceDefinition widgets.example.com": "-3",
      "ConfigMap a": "-2",
      "RoleBinding a": "-1",
      "Deployment a": "0",
      "PersistentVolumeClaim used": "0",
      "Service a": "0",
      "Certificate a": "0",
      "ValidatingWebhookConfiguration a": "0",
      "PersistentVolumeClaim unused": "1",
      "Widget a": "1",
      "Ingress a": "1",
      "ConfigMap own": "7",
      "Job hook": undefined,
    });
  });

  test("refuses a Workload with generated secrets", async () => {
    const { code, stdout, stderr } = await offline.app(`render shop --argocd -f ${repoPath("examples/shop")}`);
    expect([code, stdout]).toEqual([2, ""]);
    expect(stderr).toContain("app.yaml:5:3: Secret db-auth is generated");
  });

  test("lets a Workload read from its repository and from nowhere else, when Argo CD runs it", async () => {
    const server = tempDir({ token: "hunter2", "repo/common/motd": "hello", "repo/apps/shop/README": "" });
    symlinkSync(join(server, "token"), join(server, "repo/link"));
    const reading = (fromFile: string) =>
      offline.app("render --argocd -f -", {
        cwd: join(server, "repo/apps/shop"),
        env: { ARGOCD_APP_SOURCE_PATH: "./apps/shop/" },
        stdin: workload("web", { image: "web", files: { "/etc/motd": { fromFile } } }),
      });
    expect(await ok(reading("../../common/motd"))).toContain("hello");
    for (const path of ["../../../token", join(server, "token"), "../../link"])
      expect(await reading(path)).toEqual({
        code: 2,
        stdout: "",
        stderr: expect.stringContaining("outside the repository"),
      });
  });

  test("is what the example's config management plugin runs, with Argo CD's variables", async () => {
    const { command, args } = load(readFileSync(repoPath("examples/argocd/plugin.yaml"), "utf8")).spec.generate;
    const cwd = tempDir({
      "app.yaml": workload("web", "image: web"),
      "policy/my own.yaml": readFileSync(repoPath("examples/kustomize/defaults.yaml")),
    });
    for (const chosen of [{ ARGOCD_ENV_PROFILE: "restricted" }, { ARGOCD_ENV_POLICY: "policy/my own.yaml" }]) {
      const env = { ...offline.env, ARGOCD_APP_NAME: "team_shop", ARGOCD_APP_NAMESPACE: "shop", ...chosen };
      const printed = loadAll(await ok(run(command[0], [...command.slice(1), ...args], { cwd, env })));
      const { metadata, spec } = printed.find(({ kind }) => kind === "Deployment");
      expect([metadata.labels["app.kubernetes.io/instance"], metadata.annotations[SYNC_WAVE]]).toEqual(["shop", "0"]);
      expect(spec.template.spec.containers[0].securityContext.runAsNonRoot).toBe(true);
    }
  });
});
