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
