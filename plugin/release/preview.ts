import type { Cluster } from "../cluster.ts";
import type { Owner } from "../plan/owner.ts";
import { assertAccepted } from "../plan/plan.ts";
import type { Plan } from "../plan/step.ts";
import { type PrepareOptions, prepare, type Release } from "./prepare.ts";
import type { State } from "./state.ts";
import { readState } from "./state-secret.ts";

/** The plan that `release` would carry out now. */
export async function previewRelease(
  cluster: Cluster,
  owner: Owner,
  releaseFor: (state: State | undefined) => Promise<Release>,
  options: PrepareOptions,
): Promise<Plan> {
  const state = (await readState(cluster.client, owner))?.state;
  const { plan } = await prepare(cluster, await releaseFor(state), state, options);
  assertAccepted(plan, owner);
  return plan;
}
