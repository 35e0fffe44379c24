import { expect, test } from "vitest";
import { oneOffPodSpec } from "../../plugin/app/one-off-pod.ts";

const rules = [{ action: "Restart", exitCodes: { operator: "In", values: [42] } }];
const template = {
  initContainers: [
    { name: "setup", restartPolicy: "OnFailure" },
    { name: "proxy", restartPolicy: "Always", restartPolicyRules: rules },
  ],
  containers: [{ name: "main", restartPolicy: "Always", restartPolicyRules: rules }],
};

test("only a sidecar keeps a restart policy of its own", () => {
  expect(oneOffPodSpec(template, { restartPolicy: "Never" })).toEqual({
    restartPolicy: "Never",
    initContainers: [{ name: "setup" }, { name: "proxy", restartPolicy: "Always" }],
    containers: [{ name: "main" }],
  });
});

test("with no differences asked for, the pod is the template's, so that a dry run judges the real pods", () => {
  expect(oneOffPodSpec(template, {})).toEqual(template);
});

test("a pod that is given its node has no scheduling gate", () => {
  const gated = { containers: [], schedulingGates: [{ name: "queue" }] };
  expect(oneOffPodSpec(gated, { node: "a" })).toEqual({ containers: [], nodeName: "a" });
});
