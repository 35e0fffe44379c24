import { readdirSync, readFileSync, writeFileSync } from "node:fs";
import { join } from "node:path";
import { describe, expect, test } from "vitest";
import { templatesIn } from "../../plugin/app/custom-templates.ts";
import { restrictedViolations } from "../../plugin/audit/pod-security.ts";
import { parseDocuments } from "../../plugin/input/parse.ts";
import { toManifest } from "../../plugin/report/yaml.ts";
import { FULL_POLICY, policy } from "../defaults/policies.ts";
import { configMap, deployment, json, manifests } from "../harness/apps.ts";
import { corpusPath, findTool, hasCorpus, offline, ok, repoPath, run, tempDir } from "../harness/index.ts";
import { workload } from "../harness/workloads.ts";

const objectsIn = (text: string) => parseDocuments(text, { file: "text", directory: "." }).map(({ object }) => object);
const FUNCTION = { "config.kubernetes.io/function": "exec: {path: kubectl-app-krm}" };
const asFunction = (object) => JSON.stringify({ ...object, metadata: { name: "defaults", annotations: FUNCTION } });
const rollout = { ...deployment("canary"), apiVersion: "argoproj.io/v1alpha1", kind: "Rollout" };

async function build(cwd: string) {
  return run(await findTool("kustomize"), ["build", "--enable-alpha-plugins", "--enable-exec", "."], {
    cwd,
    env: offline.env,
  });
}

function podsIn(objects) {
  const entries = objects.flatMap((object) =>
    templatesIn(object).map(({ template: { metadata, spec } }) => [
      `${object.kind} ${object.metadata.namespace} ${object.metadata.name}`,
      { labels: metadata?.labels, annotations: metadata?.annotations, spec },
    ]),
  );
  return Object.fromEntries(entries);
}

/** A directory whose kustomization has `all.yaml` and the Component that is rendered from it. */
async function withComponent(text: string, flags = "") {
  const cwd = tempDir({
    "all.yaml": text,
    "kustomization.yaml": "{resources: [all.yaml], components: [defaults]}",
    "defaults/kustomization.yaml": "",
  });
  const component = await ok(offline.app(`render -f all.yaml -o kustomize ${flags}`, { cwd }));
  writeFileSync(join(cwd, "defaults/kustomization.yaml"), component);
  return cwd;
}

test("tighten gives one pod through render, the post-renderer, the function and the Component, and explain shows it", async () => {
  const web = deployment("web");
  const { spec } = web.spec.template;
  spec.securityContext = { runAsUser: 0 };
  spec.containers[0].securityContext = { readOnlyRootFilesystem: false, capabilities: { add: ["CHOWN", "KILL"] } };
  const tightening = policy({ images: [{ match: "*", profile: "hardened", runAsUser: 998, tighten: true }] });
  const stdin = manifests([web]);
  const cwd = tempDir({
    "all.yaml": stdin,
    "policy.yaml": asFunction(tightening),
    "kustomization.yaml": "{resources: [all.yaml], transformers: [policy.yaml]}",
  });
  const flags = `--policy ${join(cwd, "policy.yaml")}`;
  const [rendered, ...others] = await Promise.all([
    ok(offline.app(`render -f - ${flags}`, { stdin })),
    ok(offline.app(`post-render ${flags}`, { stdin })),
    ok(build(cwd)),
    ok(build(await withComponent(stdin, flags))),
  ]);
  expect(restrictedViolations(objectsIn(rendered)[0].spec.template)).toEqual([]);
  for (const text of others) expect(podsIn(objectsIn(text))).toEqual(podsIn(objectsIn(rendered)));

  const explained = await ok(offline.app(`explain -f - ${flags}`, { stdin }));
  for (const old of ["runAsUser: 0", "readOnlyRootFilesystem: false", "add: CHOWN", "add: KILL"]) {
    expect(explained).toMatch(new RegExp(`remove .*${old} +tighten replaces`));
  }
});

describe.skipIf(!hasCorpus).concurrent("on the whole corpus, the function and the Component give render's pods", () => {
  /** One kustomization cannot hold namesakes, so each file's objects get a name of their own. */
  function corpus() {
    const files = readdirSync(corpusPath(), { recursive: true, encoding: "utf8" }).filter((file) =>
      /\.ya?ml$/.test(file),
    );
    return files.sort().flatMap((file, index) =>
      objectsIn(readFileSync(corpusPath(file), "utf8")).map((object) => ({
        ...object,
        metadata: { ...object.metadata, name: `${object.metadata.name}.${index}` },
      })),
    );
  }

  test.each([
    ["the built-in defaults", { ...FULL_POLICY, spec: {} }],
    [
      "a policy that sets every field",
      {
        ...FULL_POLICY,
        spec: { ...FULL_POLICY.spec, namespaceSelector: undefined, podSelector: undefined, skip: undefined },
      },
    ],
  ])(
    "under %s",
    async (_, given) => {
      const objects = [...corpus(), rollout];
      const text = toManifest(objects);
      const cwd = tempDir({
        "all.yaml": text,
        "policy.yaml": asFunction(given),
        "kustomization.yaml": "{resources: [all.yaml], transformers: [policy.yaml]}",
      });
      const flags = `--policy ${join(cwd, "policy.yaml")}`;
      const wanted = podsIn((await json(offline.app(`render -f all.yaml -o json ${flags}`, { cwd }))).items);
      expect(Object.keys(wanted).length).toBeGreaterThan(100);
      expect(wanted).not.toEqual(podsIn(objects));

      const built = objectsIn(await ok(build(cwd)));
      expect(built).toHaveLength(objects.length);
      expect(podsIn(built)).toEqual(wanted);
      expect(podsIn(objectsIn(await ok(offline.kubectl(["kustomize", await withComponent(text, flags)]))))).toEqual(
        wanted,
      );
    },
    120_000,
  );
});

describe.concurrent("the KRM function", () => {
  const krm = (functionConfig, items) =>
    offline.app("krm", {
      stdin: JSON.stringify({ apiVersion: "config.kubernetes.io/v1", kind: "ResourceList", functionConfig, items }),
    });
  const workloads = objectsIn(workload("a", "image: a") + workload("b", "image: b"));

  test("expands the example's Workload as render does, in the kustomization's namespace", async () => {
    const cwd = repoPath("examples/kustomize");
    const { items } = await json(offline.app("render -f web.yaml --policy defaults.yaml -o json", { cwd }));
    const built = objectsIn(await ok(build(cwd)));
    expect(built.map(({ metadata }) => metadata.namespace)).toEqual(items.map(() => "shop"));
    expect(Object.values(podsIn(built))).toEqual(Object.values(podsIn(items)));
  });

  test("takes its settings from a ConfigMap", async () => {
    const built = objectsIn(await ok(krm(configMap("c", { name: "shop", profile: "restricted" }), workloads)));
    const [pod] = Object.values(podsIn(built));
    expect(pod.labels["app.kubernetes.io/instance"]).toBe("shop");
    expect(pod.spec.containers[0].securityContext.runAsNonRoot).toBe(true);
  });

  test("gives warnings as results and on stderr, and keeps the annotations that track an item", async () => {
    const item = deployment("web");
    item.metadata.annotations = { "internal.config.kubernetes.io/path": "web.yaml" };
    item.spec.template.metadata.annotations = { "kubectl-app.dev/skip": "nonsense" };
    const { stdout, stderr } = await krm(undefined, [item]);
    expect(stderr).toContain("Warning: Deployment web: annotation kubectl-app.dev/skip");
    expect(stdout).toMatch(/^results:\n- message: .*Deployment web: annotation.*\n {2}severity: warning\n$/m);
    expect(objectsIn(stdout)[0].metadata).toEqual(item.metadata);
  });

  test.each([
    [configMap("c", { profil: "a" }), [], 'did you mean "profile"?'],
    [configMap("c", { profile: "strict" }), [], 'unknown profile "strict"'],
    [deployment("c"), [], "takes a WorkloadDefaults or a ConfigMap"],
    [{ ...FULL_POLICY, spec: { securty: {} } }, [], 'unknown field "securty"'],
    [undefined, workloads, "the function's ConfigMap"],
    [
      undefined,
      objectsIn(workload("a", "image: a\nsecrets: {auth: {key: {generate: 32}}}")),
      "Secret auth is generated",
    ],
  ])("refuses bad input, and prints no list (%#)", async (config, items, message) => {
    const { code, stdout, stderr } = await krm(config, items);
    expect([code, stdout]).toEqual([2, ""]);
    expect(stderr).toContain(message);
  });

  test("refuses to expand a Workload for a tool that would write the result over its file", async () => {
    const text = `# The shop's front.\n${workload("web", "image: web")}`;
    const cwd = tempDir({ "web.yaml": text });
    const args = ["fn", "run", ".", "--enable-exec", "--exec-path", "kubectl-app-krm"];
    const { code, stderr } = await run(await findTool("kustomize"), args, { cwd, env: offline.env });
    expect([code, stderr]).toEqual([1, expect.stringContaining("web.yaml would lose Workload web")]);
    expect([readdirSync(cwd), readFileSync(join(cwd, "web.yaml"), "utf8")]).toEqual([["web.yaml"], text]);
  });

  test("refuses plain manifests", async () => {
    expect((await offline.app("krm", { stdin: manifests([rollout]) })).stderr).toContain("not one ResourceList");
  });
});

describe.concurrent("a Component", () => {
  const main = { name: "main", image: "web:1" };
  const other = { name: "other", image: "other:1" };
  const web = (pod: object) => manifests([deployment("web", { pod: { containers: [main], ...pod } })]);
  let component: Promise<string>;

  async function buildAfter(pod: object) {
    component ??= withComponent(web({}), "--profile restricted").then((cwd) =>
      readFileSync(join(cwd, "defaults/kustomization.yaml"), "utf8"),
    );
    const cwd = tempDir({
      "all.yaml": web(pod),
      "kustomization.yaml": "{resources: [all.yaml], components: [defaults]}",
      "defaults/kustomization.yaml": await component,
    });
    return offline.kubectl(["kustomize", cwd]);
  }

  test("still fits after a new image", async () => {
    expect(await ok(buildAfter({ containers: [{ ...main, image: "web:2" }] }))).toMatch(/web:2.*runAsNonRoot: true/s);
  });

  test.each([
    ["puts a container first", { containers: [other, main] }],
    ["appends a container", { containers: [main, other] }],
    ["adds an init container", { initContainers: [other] }],
    ["sets a field that it adds", { containers: [{ ...main, securityContext: { runAsUser: 7 } }] }],
    ["sets the pod's user", { securityContext: { runAsUser: 7 } }],
  ])("fails the build once the author %s", async (_, pod) => {
    expect((await buildAfter(pod)).stderr).toMatch(/testing value .* failed/);
  });

  test("removes an exported pod's token, and patches only the object of that name and namespace", async () => {
    const token = {
      name: "kube-api-access-abcde",
      mountPath: "/var/run/secrets/kubernetes.io/serviceaccount",
      readOnly: true,
    };
    const spec = {
      containers: [{ ...main, volumeMounts: [token] }],
      volumes: [{ name: token.name, projected: { sources: [{ serviceAccountToken: { path: "token" } }] } }],
    };
    const pod = (metadata: object, spec: object) => ({ apiVersion: "v1", kind: "Pod", metadata, spec });
    const stdin = manifests([
      pod({ name: "a.b" }, spec),
      pod({ name: "a-b" }, { containers: [other] }),
      pod({ name: "a.b", namespace: "shop" }, { containers: [other] }),
    ]);
    const built = await ok(offline.kubectl(["kustomize", await withComponent(stdin)]));
    expect(built).not.toContain("kube-api-access");
    expect(podsIn(objectsIn(built))).toEqual(podsIn(objectsIn(await ok(offline.app("render -f -", { stdin })))));
  });

  test.each([
    ["", workload("a", "image: a"), "cannot expand a Workload"],
    ["--image web=web:2", web({}), "prints only the defaults"],
  ])("is refused for what is more than defaults (%#)", async (flags, stdin, message) => {
    const { code, stderr } = await offline.app(`render -f - -o kustomize ${flags}`, { stdin });
    expect(code).toBe(2);
    expect(stderr).toContain(message);
  });
});
