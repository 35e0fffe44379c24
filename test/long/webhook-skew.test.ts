import { join } from "node:path";
import { beforeAll, describe, expect, test } from "vitest";
import { readDeployment } from "../../plugin/system/installation.ts";
import { ADMISSION_POLICIES, CRDS, POLICIES, pathOf } from "../../shared/kube/resources.ts";
import { policyCrd } from "../../shared/policy/crd.ts";
import { POLICY_CRD } from "../../shared/system/crd-guard.ts";
import { CONFIGURATION_PATH } from "../../shared/system/names.ts";
import { admit } from "../harness/admissions.ts";
import { EARLIER_RELEASES, findRelease } from "../harness/binaries.ts";
import {
  type ControlPlane,
  ok,
  SERVED_NAMESPACE,
  serveWebhook,
  startControlPlane,
  startReplica,
  until,
} from "../harness/index.ts";
import { pluginOf } from "../released/build.ts";

// Real builds of the earlier releases meet this one. No pod runs, so processes outside stand in for the replicas.
let cluster: ControlPlane;
const dists = {};

const CRD_PATH = pathOf(CRDS, undefined, POLICY_CRD);
const policy = (name, spec) => ({ apiVersion: POLICIES.apiVersion, kind: POLICIES.kind, metadata: { name }, spec });
const PROVED = policy("proved", {
  images: [{ match: "nginx", container: "web", fsGroup: 101, proof: { by: "check", image: "nginx:1" } }],
});
const specOf = async (name) => (await cluster.get(POLICIES, name)).spec;
const earlier = (commit, line) => pluginOf(dists[commit], cluster)(line);

async function link(name) {
  const { checks } = JSON.parse((await cluster.app("webhook status -o json")).stdout);
  return checks.find((check) => check.name === name);
}

beforeAll(async () => {
  const controllers = [
    "serviceaccount",
    "deployment",
    "replicaset",
    "namespace",
    "validatingadmissionpolicy-status-controller",
  ];
  cluster = await startControlPlane({ controllers });
  for (const commit of EARLIER_RELEASES) dists[commit] = await findRelease(commit);
  await cluster.apply(policyCrd());
  await until(() => cluster.apply(PROVED, policy("plain", { annotations: { a: "b" } })).then(() => true));
}, 900_000);

describe("an older webhook", () => {
  test("is not said to use policies before it has read them", async () => {
    expect(await link("policies")).toMatchObject({ state: "warning", detail: expect.stringMatching(/^0 of 2 in use/) });
  });

  test.each(EARLIER_RELEASES)(
    "of %s is noticed by status and version, with the policy that it skips",
    async (commit) => {
      const old = await serveWebhook(cluster, { dist: dists[commit] });
      const mend = "kubectl app webhook install";
      const detail = expect.stringContaining("0.1.0, which is older than this plugin");
      expect(await link("patch")).toMatchObject({ state: "warning", detail, mend });
      await until(async () => /^1 of 2 in use; proved is skipped: unknown field/.test((await link("policies")).detail));
      expect(await link("policies")).toMatchObject({ state: "warning", mend });
      expect(await cluster.app("version")).toMatchObject({
        code: 0,
        stdout: expect.stringMatching(/Webhook: +0\.1\.0\n/),
        stderr: detail,
      });
      await old.stop("SIGINT");
      await cluster.client.remove(CONFIGURATION_PATH);
    },
  );

  test("does not have the last word on a policy, once a replica of this build serves", async () => {
    const webhook = await serveWebhook(cluster);
    const inUse = () => until(async () => (await link("policies")).detail === "2 in use");
    await inUse();
    const old = await startReplica(cluster, { dist: dists.a94f68b, url: `https://127.0.0.1:${webhook.port}` });
    await old.printed("PolicyUnusable");
    await old.stop("SIGINT");
    await inUse();
    const { stdout, stderr } = await cluster.app("version -o json");
    const versions = JSON.parse(stdout);
    expect([versions.webhook, versions.webhookBuild, stderr]).toEqual([versions.plugin, versions.build, ""]);
    expect(await link("patch")).toMatchObject({ state: "ok" });
    await webhook.stop("SIGINT");
    await ok(cluster.app("webhook uninstall --purge"));
  });
});

describe("a downgrade", () => {
  const refusal = (text) => ({ code: 1, stderr: expect.stringContaining(text) });

  test("to an earlier release is refused: plainly, with --reset-options, as manifests, and after an uninstall", async () => {
    await cluster.apply(await ok(cluster.app("webhook install --dry-run")));
    await until(() => cluster.apply(PROVED).then(() => true));
    const { status } = await until(async () =>
      (await cluster.list(ADMISSION_POLICIES)).find((each) => each.status?.typeChecking),
    );
    expect(status.typeChecking).toEqual({});
    for (const commit of EARLIER_RELEASES) {
      const manifests = [
        "apply",
        "--server-side",
        "--force-conflicts",
        "--dry-run=server",
        "-k",
        join(dists[commit], "../manifests"),
      ];
      await until(async () => (await cluster.kubectl(manifests)).stderr.includes("would drop fields"));
      expect(await earlier(commit, "webhook install")).toMatchObject(refusal("cannot read the annotation"));
      expect(await earlier(commit, "webhook install --reset-options")).toMatchObject(refusal("would drop fields"));
    }
    await ok(cluster.app("webhook uninstall"));
    for (const commit of EARLIER_RELEASES) {
      expect(await earlier(commit, "webhook install")).toMatchObject(refusal("would drop fields"));
    }
    expect([await specOf("proved"), await readDeployment(cluster.client)]).toEqual([PROVED.spec, undefined]);
  });

  test("to this release is refused for as long as a policy holds a later field", async () => {
    const path =
      "/spec/versions/0/schema/openAPIV3Schema/properties/spec/properties/images/items/properties/proof/properties/later";
    await cluster.client.patch(CRD_PATH, [{ op: "add", path, value: { type: "string" } }]);
    const later = policy("later", { images: [{ match: "a", proof: { by: "none", image: "a", later: "kept" } }] });
    await until(() => cluster.apply(later).then(() => true));
    const refused = await cluster.app("webhook install --reset-options");
    expect(refused).toMatchObject(refusal("\n  later: spec.images[].proof.later\n"));
    expect([await specOf("later"), await readDeployment(cluster.client)]).toEqual([later.spec, undefined]);

    await cluster.client.remove(pathOf(POLICIES, undefined, "later"));
    const install = cluster.startApp("webhook install");
    await install.reaches(() => readDeployment(cluster.client));
    await install.stop("SIGINT");
    expect(JSON.stringify((await cluster.client.get(CRD_PATH)).spec)).not.toContain('"later"');
  });
});

describe("policies that are too large in sum", () => {
  const ofOneMegabyte = (index) => {
    const annotations = Object.fromEntries(Array.from({ length: 16 }, (_, key) => [`a${key}`, "x".repeat(62_500)]));
    return policy(`large-${String(index).padStart(2, "0")}`, {
      podSelector: { matchLabels: { no: "pod" } },
      annotations,
    });
  };
  const create = (object) => cluster.client.create(pathOf(POLICIES), object);
  const remove = (index) => cluster.client.remove(pathOf(POLICIES, undefined, ofOneMegabyte(index).metadata.name));

  test("are refused by install and at admission; a replica that finds them stored skips the largest, and serves", async () => {
    for (let index = 0; index < 80; index++) await create(ofOneMegabyte(index));
    await create(policy("small", { labels: { team: "a" } }));
    const tooLarge = /the policies come to 7\d\.\d MiB in sum, and the webhook holds 8 MiB/;
    expect(await cluster.app("webhook install")).toMatchObject({ code: 1, stderr: expect.stringMatching(tooLarge) });

    const webhook = await serveWebhook(cluster);
    const { name } = await cluster.namespace({ labels: SERVED_NAMESPACE });
    expect((await admit(cluster, name)).metadata.labels).toEqual({ team: "a" });
    expect(await webhook.metric("kubectl_app_policy_ready")).toBe(10);
    await expect(create(ofOneMegabyte(80))).rejects.toThrow(tooLarge);
    await webhook.printed("policy large-79 is skipped");

    // Making room is never refused, and brings the next one back into use.
    await cluster.client.patch(pathOf(POLICIES, undefined, "large-00"), { spec: { annotations: null } });
    await webhook.reaches(() => webhook.metric('kubectl_app_policy_ready{policy="large-08"}'));
    for (let index = 9; index < 80; index++) await remove(index);
    await until(async () => (await link("policies")).detail === "11 in use");
    await create(policy("another", { labels: { b: "c" } }));
  }, 400_000);
});
