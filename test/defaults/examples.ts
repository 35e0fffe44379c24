import { applyDefaults } from "../../shared/defaults/apply-defaults.ts";
import { frozen } from "./laws.ts";
import { policy } from "./policies.ts";

/** The defaults for a pod of one container, `web`, unless `spec` brings its own. */
export function defaulted({
  container = {},
  spec = {},
  annotations = undefined,
  policy: policySpec = undefined,
  ...context
} = {}) {
  const original = {
    metadata: { annotations },
    spec: { containers: [{ name: "web", image: "web:1", ...container }], ...spec },
  };
  const policies = policySpec ? [policy(policySpec)] : [];
  const result = applyDefaults(frozen(original), frozen({ policies, ...context }));
  const [web] = result.pod.spec.containers;
  return {
    ...result,
    original,
    web,
    spec: result.pod.spec,
    security: web.securityContext,
    annotations: result.pod.metadata.annotations,
    warnings: result.decisions.filter(({ warning }) => warning).map(({ reason }) => reason),
  };
}

export const OPENSHIFT = { metadata: { annotations: { "openshift.io/sa.scc.uid-range": "1000680000/10000" } } };
