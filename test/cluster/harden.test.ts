import { describe, expect, test } from "vitest";
import { CONFIG_MAPS, PODS } from "../../shared/kube/resources.ts";
import { ok, onCleanUp, sharedCluster, tempFile, until } from "../harness/index.ts";
import { deploymentOf } from "../harness/node/servers.ts";

// What `harden` does before any pod has to run.

const cluster = await sharedCluster();
const names = async (ns) =>
  [...(await ns.list(PODS)), ...(await ns.list(CONFIG_MAPS))]
    .map(({ metadata }) => metadata.name)
    .filter((name) => name.startsWith("harden"));

function web(name = "web", spec = {}, container = {}) {
  const deployment = deploymentOf("nginx", name, 0);
  Object.assign(deployment.spec.template.spec, spec);
  Object.assign(deployment.spec.template.spec.containers[0], container);
  return deployment;
}

describe.concurrent("harden", () => {
  test("with no terminal it says what it would run, and runs nothing without --yes", async () => {
    const ns = await cluster.namespace();
    const policy = {
      apiVersion: "networking.k8s.io/v1",
      kind: "NetworkPolicy",
      metadata: { name: "front" },
      spec: { podSelector: { matchLabels: { app: "web" } } },
    };
    await ns.apply(web("web", {}, { envFrom: [{ secretRef: { name: "db-auth" } }] }), policy);
    const { code, stderr } = await ns.app("harden deployment/web");
    expect(stderr).toMatch(
      /real credentials.*\n +deployment\/web +Secret db-auth; one trial at a time.*label app; and so outside NetworkPolicy front\n.*--yes/,
    );
    expect([code, await names(ns)]).toEqual([2, []]);
  });

  test("it refuses what could disturb a node when named, and passes over it under --all", async () => {
    const ns = await cluster.namespace();
    await ns.apply(web("host", { hostNetwork: true }), web("root", {}, { securityContext: { privileged: true } }));
    expect(await ns.app("harden deployment host root --yes")).toMatchObject({
      code: 2,
      stderr: expect.stringMatching(/host: it has hostNetwork.*\n.*root is privileged/),
    });
    expect(await ns.app("harden --all --yes")).toMatchObject({
      code: 1,
      stderr: expect.stringMatching(/passed over .*\npassed over .*\n.*nothing to harden/),
    });
  });

  test("it names what is wrong with its arguments", async () => {
    const ns = await cluster.namespace();
    await ns.apply(web());
    for (const [args, message] of [
      ["", "give one of"],
      ["deployment/web --all", "give one of"],
      ["deployment/web --port 80", "--port goes with --image"],
      ["deployment/web --check wob=true", 'did you mean "web"'],
      ["deployment/web --check web=", "has no command"],
      ["--image nginx --port 70000", "1 to 65535"],
    ]) {
      expect(await ns.app(`harden --yes ${args}`)).toMatchObject({ code: 2, stderr: expect.stringContaining(message) });
    }
  });

  test("the question lists stop hooks", async () => {
    const ns = await cluster.namespace();
    await ns.apply(web("web", {}, { lifecycle: { preStop: { exec: { command: ["leave-cluster"] } } } }));
    expect((await ns.app("harden deployment/web")).stderr).toContain("runs the stop hook of web");
  });

  test("a file of checks may name any workload of the namespace, and nothing else", async () => {
    const ns = await cluster.namespace();
    await ns.apply(web(), web("api"));
    const withChecks = (text) => ns.app(["harden", "deployment/web", "--checks", tempFile(text, "checks.yaml")]);
    for (const [text, message] of [
      ["deploy/web: a\ndeployment/api: {api: [b, c]}\nweb: d\n", "pass --yes"],
      [Buffer.from("\ufeffdeployment/web: a\r\n", "utf16le"), "pass --yes"],
      ["web: a\ndeployment/wob: a\n", 'checks.yaml:2:1: there is no deployment/wob; did you mean "deployment/web"?'],
      ["deployment/web:\n  api: a\n", "checks.yaml:2:3: there is no container api"],
      ["deployment/web: true\n", "has to be a command; put it in quotes"],
      ["- a\n", "expected lines of the form KEY: VALUE"],
    ]) {
      expect(await withChecks(text)).toMatchObject({ code: 2, stderr: expect.stringContaining(message) });
    }
  });

  test("it says why its trial pods get no node, and leaves none behind", async () => {
    const ns = await cluster.namespace();
    await ns.apply(web("web", { nodeSelector: { node: "absent" } }));
    const { code, stderr } = await ns.app("harden deployment/web --yes --timeout 3s");
    expect([code, stderr, await names(ns)]).toEqual([1, expect.stringContaining("a trial pod cannot run"), []]);
  });

  test("it names the quota that refuses its trials", async () => {
    const ns = await cluster.namespace();
    await ns.apply(web(), {
      apiVersion: "v1",
      kind: "ResourceQuota",
      metadata: { name: "frozen" },
      spec: { hard: { pods: 0 } },
    });
    await until(async () => (await ok(ns.kubectl("get quota frozen -o jsonpath={.status.used.pods}"))) === "0");
    const { code, stderr } = await (await ns.user({ role: "edit" })).app("harden deployment/web --yes");
    expect([code, stderr, await names(ns)]).toEqual([
      1,
      expect.stringMatching(/a quota refuses its trial pods: .*frozen/),
      [],
    ]);
  });

  test("it names the policy that refuses its trials, which have an owner", async () => {
    const ns = await cluster.namespace();
    const common = { apiVersion: "admissionregistration.k8s.io/v1", metadata: { name: ns.name } };
    const rule = { apiGroups: [""], apiVersions: ["v1"], operations: ["CREATE"], resources: ["pods"] };
    const validations = [
      { expression: "has(object.metadata.ownerReferences)", message: "no bare pods" },
      { expression: "false", message: "images come from our registry" },
    ];
    const namespaceSelector = { matchLabels: { "kubernetes.io/metadata.name": ns.name } };
    await ns.apply(
      web(),
      {
        ...common,
        kind: "ValidatingAdmissionPolicy",
        spec: { matchConstraints: { resourceRules: [rule], namespaceSelector }, validations },
      },
      {
        ...common,
        kind: "ValidatingAdmissionPolicyBinding",
        spec: { policyName: ns.name, validationActions: ["Deny"] },
      },
    );
    onCleanUp(() => ns.kubectl(`delete validatingadmissionpolicy,validatingadmissionpolicybinding ${ns.name}`));
    await until(async () => (await ns.kubectl("run bare --image=x --dry-run=server")).stderr.includes("no bare pods"));
    const { code, stderr } = await ns.app("harden deployment/web --yes");
    expect([code, stderr, await names(ns)]).toEqual([
      1,
      expect.stringMatching(`${ns.name}.*images come from our registry`),
      [],
    ]);
  });
});
