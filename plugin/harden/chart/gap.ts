import type { Demand } from "./demands.ts";

/** Why values cannot meet a demand. `key` is as for Helm's `--set`. */
export type GapCause =
  | { type: "no-key" }
  /** The key reaches another container or pod too, which needs something else or was not tried. */
  | { type: "shared"; key: string; workload: string; container?: string; isTried: boolean }
  /**
   * Helm replaces a list whole, so the values would have to repeat this one, which holds something that they must not.
   */
  | { type: "held"; key: string; what: "a secret" | "the release's name" | "the namespace" | "an image" }
  | { type: "pins-image"; key: string }
  | { type: "side-effect"; key: string; change: string }
  | { type: "refused"; key: string; error: string }
  /** It works only together with another field, which cannot be set. */
  | { type: "incomplete" }
  /** It was given up, because the pod that the chart rendered with it failed its trial. */
  | { type: "withheld" };

export interface Gap {
  demand: Demand;
  cause: GapCause;
}
