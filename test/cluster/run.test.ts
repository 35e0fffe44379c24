import { describe, expect, test } from "vitest";
import { apply, deployment } from "../harness/apps.ts";
import { ok, sharedCluster, startProxy } from "../harness/index.ts";

// What `run` does before its pod has to run.

const cluster = await sharedCluster();

describe.concurrent("a one-off pod", () => {
  test.for([
    ["lacks the label that a disruption budget counts by", { matchLabels: { tier: "front" } }, undefined, ["team"]],
    [
      "is still made under a budget that no choice of labels escapes",
      { matchExpressions: [{ key: "exempt", operator: "DoesNotExist" }] },
      undefined,
      ["team", "tier"],
    ],
    ["is still made for a user who may not list budgets", { matchLabels: { tier: "front" } }, 403, ["team", "tier"]],
  ])("%s", async ([, selector, verdict, kept]) => {
    const ns = await cluster.namespace();
    const web = deployment("web", { spec: { replicas: 0 } });
    Object.assign(web.spec.template.metadata.labels, { tier: "front", team: "a" });
    await ok(apply(ns, [web]));
    await ns.apply({
      apiVersion: "policy/v1",
      kind: "PodDisruptionBudget",
      metadata: { name: "front" },
      spec: { selector, maxUnavailable: 1 },
    });
    const proxy = await startProxy(ns);
    proxy.intercept = ({ path }) => (path.endsWith("/poddisruptionbudgets") ? verdict : undefined);
    await proxy.app("run shop/web --timeout 1s -- true");
    const { body } = proxy.requests.find(({ method, path }) => method === "POST" && path.endsWith("/jobs"));
    const { labels } = JSON.parse(body).spec.template.metadata;
    expect(["app", "team", "tier"].filter((key) => key in labels)).toEqual(kept);
  });
});

describe.concurrent("run makes a valid pod of a template with", () => {
  const image = "test.local/busybox:1";
  const resizePolicy = [{ resourceName: "memory", restartPolicy: "RestartContainer" }];
  const main = { name: "main", image };
  const beside = (fields) => ({ containers: [main, { name: "proxy", image, ...fields }] });
  const sleeping = (hook) => ({ lifecycle: { [hook]: { sleep: { seconds: 5 } } } });

  test.for([
    ["a resize that restarts", { containers: [{ ...main, resizePolicy }] }, { restartPolicy: "Never" }],
    [
      "a sidecar that a resize restarts, and that sleeps before it stops",
      { initContainers: [{ name: "proxy", image, restartPolicy: "Always", resizePolicy, ...sleeping("preStop") }] },
      { initContainers: [{ restartPolicy: "Always" }] },
    ],
    ["a stop hook that sleeps", beside(sleeping("preStop")), { terminationGracePeriodSeconds: 1 }],
    ["a start hook that sleeps", beside(sleeping("postStart")), { containers: [{}, sleeping("postStart")] }],
  ])("%s", async ([, fields, expected]) => {
    const ns = await cluster.namespace();
    const web = deployment("web", { spec: { replicas: 0 } });
    Object.assign(web.spec.template.spec, fields, { terminationGracePeriodSeconds: 30 });
    await ok(apply(ns, [web]));
    const proxy = await startProxy(ns);
    await proxy.app("run shop/web --timeout 1s -- true");
    const { body } = proxy.requests.find(({ method, path }) => method === "POST" && path.endsWith("/jobs"));
    const { spec } = JSON.parse(body).spec.template;
    expect(spec).toMatchObject(expected);
    await ns.apply({ apiVersion: "v1", kind: "Pod", metadata: { name: "valid" }, spec });
  });
});
