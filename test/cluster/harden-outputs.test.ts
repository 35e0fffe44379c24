import { mkdtempSync, writeFileSync } from "node:fs";
import { dirname, join } from "node:path";
import { load } from "js-yaml";
import { describe, expect, test } from "vitest";
import { restrictedViolations } from "../../plugin/audit/pod-security.ts";
import { lockedDown } from "../../plugin/harden/locked-down.ts";
import { splitOverlays, withOverlayNeeds } from "../../plugin/harden/outputs/earlier-overlays.ts";
import { overlaysOf } from "../../plugin/harden/outputs/overlay.ts";
import { patchOf } from "../../plugin/harden/outputs/patch.ts";
import { policiesOf, policyCaveats } from "../../plugin/harden/outputs/policy.ts";
import { withoutResult } from "../../plugin/harden/outputs/unpatched.ts";
import { toManifest } from "../../plugin/report/yaml.ts";
import { containersOf } from "../../shared/defaults/pod.ts";
import { DEPLOYMENTS } from "../../shared/kube/resources.ts";
import { offline, ok, sharedCluster, tempFile } from "../harness/index.ts";

const file = (...objects) => tempFile(JSON.stringify({ apiVersion: "v1", kind: "List", items: objects }));
const workload = (spec) => ({
  apiVersion: "kubectl-app.dev/v1",
  kind: "Workload",
  metadata: { name: "web" },
  spec: { image: "web:1", ...spec },
});

async function render(...args) {
  const { items } = JSON.parse(await ok(offline.app(["render", "-o", "json", ...args])));
  return items.find(({ kind }) => kind === "Deployment");
}

/** What each container runs with, wherever in the pod that is written. */
function effects({ spec }) {
  const { runAsUser, runAsGroup, sysctls, fsGroup } = spec.securityContext ?? {};
  return containersOf(spec).map(({ name, securityContext, volumeMounts = [], env }) => ({
    name,
    security: { runAsUser, runAsGroup, sysctls, fsGroup, ...securityContext },
    mounts: volumeMounts.map(({ mountPath }) => mountPath).sort(),
    env,
  }));
}

function resultFor(object, settings) {
  const subject = { object, template: withoutResult(object.spec.template).template, context: {} };
  const containers = containersOf(subject.template.spec).map(({ name, image }) => ({
    name,
    image,
    needs: settings[name],
  }));
  return { subject, workload: { kind: object.kind, name: "web" }, containers };
}

const members = { sidecars: { cache: { image: "cache:1" } }, init: { setup: { image: "setup:1" } } };

test.concurrent.for([
  [
    "one container",
    {},
    { web: { runAsUser: 999, writable: ["/run"], writableCopy: ["/data"], lowPorts: true, env: { HOME: "/tmp" } } },
  ],
  ["root", {}, { web: { runAsUser: 0, capabilities: ["SETUID"], writable: ["/run"] } }],
  ["sudo", {}, { web: { runAsUser: 1001, escalation: true, capabilities: ["SETUID"] } }],
  ["a path that the Workload has already", { security: { writable: ["/old"] } }, { web: { writable: ["/new"] } }],
  [
    "tighten and fsGroup",
    { container: { securityContext: { runAsUser: 0, readOnlyRootFilesystem: false } } },
    { web: { runAsUser: 998, tighten: true, fsGroup: 998 } },
  ],
  [
    "two containers of one image",
    { init: { setup: {} } },
    { web: { runAsUser: 0, capabilities: ["SETUID"], writableCopy: ["/data"] }, setup: { runAsUser: 5 } },
  ],
  [
    "several containers",
    members,
    { web: { runAsUser: 999, writable: ["/run"] }, cache: {}, setup: { profile: "restricted", runAsUser: 5 } },
  ],
])("the overlay and the policy each give the pod that was tried, with %s", async ([, spec, needs]) => {
  const written = workload(spec);
  const settings = Object.fromEntries(
    Object.entries(needs).map(([name, own]) => [
      name,
      { profile: "hardened", proof: { by: "check", image: "web:1" }, ...own },
    ]),
  );
  const result = resultFor(await render("-f", file(written), "--no-defaults"), settings);
  const tried = effects(lockedDown(result.subject, settings));
  const rendered = await Promise.all([
    render("-f", file(written), "-f", file(...overlaysOf([result], [written]))),
    render(
      "-f",
      file(written),
      "--policy",
      file(...policiesOf([result], { namespace: "default", workloads: [], given: [] }).policies),
    ),
  ]);
  expect(rendered.map(({ spec }) => effects(spec.template))).toEqual([tried, tried]);

  // A later run takes the overlay for needs to start from, on the same pod, and so prints it again.
  const documents = JSON.parse(JSON.stringify([written, ...overlaysOf([result], [written])])).map((object) => ({
    object,
  }));
  const { authored, overlays } = splitOverlays(documents);
  expect(authored).toEqual([{ object: written }]);
  const again = withOverlayNeeds(result.subject.object, overlays);
  const { template, needs: known } = withoutResult(again.spec.template);
  expect(template).toEqual(result.subject.template);
  expect(toManifest(overlaysOf([resultFor(again, known)], [written]))).toBe(
    toManifest(overlaysOf([result], [written])),
  );
});

const PATCHERS = {
  async "kubectl patch"(object, patch) {
    const args = ["patch", "--local", "-o", "json", "-f", tempFile(JSON.stringify(object)), "-p", toManifest([patch])];
    return JSON.parse(await ok(offline.kubectl(args)));
  },
  async kustomize(object, patch) {
    const directory = dirname(tempFile("{}"));
    const kustomization = { resources: ["web.json"], patches: [{ patch: toManifest([patch]) }] };
    const own = mkdtempSync(join(directory, "kustomize-"));
    writeFileSync(join(own, "web.json"), JSON.stringify(object));
    writeFileSync(join(own, "kustomization.yaml"), JSON.stringify(kustomization));
    return load(await ok(offline.kubectl(["kustomize", own])));
  },
};

const proof = { by: "check", image: "web:1", digest: "sha256:1", spec: "a", check: "b" };
const hardened = { profile: "hardened" };
const FIRST = {
  web: { ...hardened, writableCopy: ["/data"], writable: ["/run"], lowPorts: true, env: { HOME: "/tmp" }, proof },
  cache: { ...hardened, runAsUser: 0, capabilities: ["CHOWN"], writableCopy: ["/etc/cache"] },
  setup: hardened,
};
const SECOND = {
  web: { ...hardened, runAsUser: 101, writable: ["/data"], fsGroup: 101, proof },
  cache: { profile: "restricted" },
  setup: hardened,
};

/** A patch may put variables, mounts and volumes in another order, and leave an empty list behind. */
function whole({ spec }) {
  const names = (spec.volumes ?? []).map(({ name }) => name).sort();
  const tidy = (each) => ({ ...each, env: each.env?.length ? each.env : undefined });
  return { containers: effects({ spec }).map(tidy), volumes: names };
}

describe.concurrent.for(Object.entries(PATCHERS))("through %s", ([, apply]) => {
  test("a patch gives the pod that was tried, and holds its needs and what the author wrote", async () => {
    const object = await render("-f", file(workload(members)), "--no-defaults");
    const result = resultFor(object, FIRST);
    const patched = await apply(object, patchOf(result));
    expect(whole(patched.spec.template)).toEqual(whole(lockedDown(result.subject, FIRST)));
    expect(withoutResult(patched.spec.template)).toEqual({ template: result.subject.template, needs: FIRST });
    expect(toManifest([patchOf(resultFor(patched, FIRST))])).toBe(toManifest([patchOf(result)]));
  });

  test("a second patch gives just the new result, on top of the first and in its place", async () => {
    const object = await render("-f", file(workload(members)), "--no-defaults");
    const patched = await apply(object, patchOf(resultFor(object, FIRST)));
    const second = patchOf(resultFor(patched, SECOND));
    const tried = whole(lockedDown(resultFor(object, SECOND).subject, SECOND));
    expect(whole((await apply(patched, second)).spec.template)).toEqual(tried);
    expect(whole((await apply(object, second)).spec.template)).toEqual(tried);
  });

  test("a patch with no annotations is recognised, and replaced", async () => {
    const object = await render("-f", file(workload(members)), "--no-defaults");
    const { env, proof, ...web } = FIRST.web;
    const patch = patchOf(resultFor(object, { ...FIRST, web }));
    delete patch.spec.template.metadata;
    const patched = await apply(object, patch);
    const { template, needs } = withoutResult(patched.spec.template);
    expect(template).toEqual(withoutResult(object.spec.template).template);
    expect(needs).toMatchObject({ ...FIRST, web });
    expect(effects(lockedDown({ template, context: {} }, needs))).toEqual(effects(patched.spec.template));
    const again = await apply(patched, patchOf(resultFor(patched, SECOND)));
    expect(whole(again.spec.template)).toEqual(whole(lockedDown({ template, context: {} }, SECOND)));
  });

  test("a patch with tighten replaces what the author wrote, which can still be read back", async () => {
    const securityContext = { runAsUser: 0, readOnlyRootFilesystem: false, capabilities: { add: ["CHOWN"] } };
    const raw = { container: { securityContext }, pod: { securityContext: { runAsUser: 0, runAsNonRoot: false } } };
    const object = await render("-f", file(workload(raw)), "--no-defaults");
    const result = resultFor(object, { web: { ...hardened, runAsUser: 998, tighten: true } });
    const { template } = (await apply(object, patchOf(result))).spec;
    expect(restrictedViolations(template)).toEqual([]);
    expect(template.spec.containers[0].securityContext).toMatchObject({ runAsUser: 998, readOnlyRootFilesystem: true });
    expect(withoutResult(template).template).toEqual(result.subject.template);
  });
});

test("a live workload, which the API server has filled in, takes a patch, prints it again, and takes the next", async () => {
  const ns = await (await sharedCluster()).namespace();
  await ns.apply(await render("-f", file(workload(members)), "--no-defaults", "-n", ns.name));
  async function patch(settings) {
    const result = resultFor(await ns.get(DEPLOYMENTS, "web"), settings);
    const text = toManifest([patchOf(result)]);
    await ok(ns.kubectl(["patch", "deployment/web", "-p", text]));
    const { template } = (await ns.get(DEPLOYMENTS, "web")).spec;
    expect(whole(template)).toEqual(whole(lockedDown(result.subject, settings)));
    expect(withoutResult(template)).toEqual({ template: result.subject.template, needs: settings });
    return text;
  }
  expect(await patch(FIRST)).toBe(await patch(FIRST));
  await patch(SECOND);
});

test("what an author changes after a patch counts as the author's", async () => {
  const object = await render("-f", file(workload({})), "--no-defaults");
  const { template } = (await PATCHERS["kubectl patch"](object, patchOf(resultFor(object, { web: hardened })))).spec;
  template.spec.containers[0].securityContext.runAsUser = 7;
  expect(withoutResult(template).template.spec.containers[0].securityContext).toEqual({ runAsUser: 7 });
});

test("an overlay restates the user and paths of an earlier one that holds no proof", async () => {
  const security = { profile: "hardened", runAsUser: 998, writable: ["/data"] };
  const documents = [workload({}), { ...workload({}), spec: { security } }];
  const result = resultFor(await render("-f", file(...documents), "--no-defaults"), { web: { ...hardened, proof } });
  expect(overlaysOf([result], documents)[0].spec.security).toEqual({ ...security, proof });
});

test("a policy says where it cannot do what the trials did", async () => {
  const object = await render("-f", file(workload({ security: "baseline", init: { setup: {} } })), "--no-defaults");
  const result = resultFor(object, { web: { profile: "hardened" }, setup: { profile: "hardened", runAsUser: 0 } });
  expect(policyCaveats(result)).toEqual([expect.stringContaining("wins over the policy")]);
});
