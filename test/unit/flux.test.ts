import { cpSync, readFileSync } from "node:fs";
import { join } from "node:path";
import { loadAll } from "js-yaml";
import { describe, expect, test } from "vitest";
import { deployment, manifests } from "../harness/apps.ts";
import { findFlux, findTool, offline, ok, repoPath, run, tempDir, tempFile } from "../harness/index.ts";
import { workload } from "../harness/workloads.ts";

/** The code blocks under "Flux" in the manual. */
const [section] = /^## Flux\n.*?^## /ms.exec(readFileSync(repoPath("docs/reference/tools.md"), "utf8"));
const [commands, kustomization] = [...section.matchAll(/^```\w+\n(.*?)^```/gms)].map(([, block]) => block);

// With a variable to substitute, Flux also runs its substitution over all that it builds.
const KUSTOMIZATION = tempFile(
  JSON.stringify({
    apiVersion: "kustomize.toolkit.fluxcd.io/v1",
    kind: "Kustomization",
    metadata: { name: "shop", namespace: "flux-system" },
    spec: {
      interval: "10m",
      prune: true,
      sourceRef: { kind: "GitRepository", name: "shop" },
      postBuild: { substitute: { cluster: "prod" } },
    },
  }),
);

const BUILDERS = {
  async flux(cwd: string) {
    const args = ["build", "kustomization", "shop", "--path=.", `--kustomization-file=${KUSTOMIZATION}`];
    return run(await findFlux(), [...args, "--dry-run", "--strict-substitute"], { cwd, env: offline.env });
  },
  kustomize: async (cwd: string) => run(await findTool("kustomize"), ["build", "."], { cwd, env: offline.env }),
};

/** Each object by kind and name, without the metadata that Flux adds its labels to. */
const contentsOf = (text: string) =>
  Object.fromEntries(
    loadAll(text)
      .filter(Boolean)
      .map(({ metadata, ...rest }) => [`${rest.kind} ${metadata.name}`, rest]),
  );

describe.concurrent.each(Object.keys(BUILDERS))("%s builds", (name) => {
  const build = BUILDERS[name];

  test("the manual's Component into render's pods, and fails once it no longer fits", async () => {
    await ok(offline.kubectl("version --client"));
    const web = deployment("web");
    web.spec.template.metadata.annotations = { "kubectl-app.dev/wait-for": "db:5432" };
    const cwd = tempDir({
      "base/kustomization.yaml": "resources: [web.yaml]\n",
      "base/web.yaml": manifests([web]),
      "kustomization.yaml": kustomization,
    });
    await ok(run("sh", ["-ec", commands], { cwd, env: offline.env }));
    const built = contentsOf(await ok(build(cwd)));
    expect(built).toEqual(contentsOf(await ok(offline.app("render -k base --profile restricted", { cwd }))));
    expect(built["Deployment web"].spec.template.spec.initContainers).toHaveLength(1);

    web.spec.template.spec.containers.unshift({ name: "proxy", image: "proxy:1" });
    cpSync(tempFile(manifests([web])), join(cwd, "base/web.yaml"));
    expect(await build(cwd)).toMatchObject({ code: 1, stderr: expect.stringMatching(/testing value .* failed/) });
  });

  test("a rendered Workload unchanged", async () => {
    const stdin = workload("web", "image: web:1\nports: {http: 8080}\nwaitFor: [db:5432]");
    const rendered = await ok(offline.app("render -f -", { stdin }));
    const cwd = tempDir({ "web.yaml": rendered, "kustomization.yaml": "resources: [web.yaml]\n" });
    expect(contentsOf(await ok(build(cwd)))).toEqual(contentsOf(rendered));
  });

  test("the webhook's manifests unchanged", async () => {
    const cwd = tempDir();
    cpSync(repoPath("manifests"), cwd, { recursive: true });
    const built = await ok(build(cwd));
    const written = ["bundle.yaml", "webhook.yaml"].map((file) => readFileSync(join(cwd, file), "utf8"));
    expect(contentsOf(built)).toEqual(contentsOf(written.join("\n---\n")));
    expect(built).toContain("kustomize.toolkit.fluxcd.io/ssa: merge");
  });
});
