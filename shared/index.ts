export { applyDefaults, type Defaulted } from "./defaults/apply-defaults.ts";
export type { Context, LimitRange, Namespace, PodLike, ServiceAccount } from "./defaults/context.ts";
export type { Decision } from "./defaults/decision.ts";
export type { Needs, Proof } from "./policy/needs.ts";
export type { Policy, PolicySpec, Profile } from "./policy/policy.ts";
