import type { Demand } from "./demands.ts";

/** Why values cannot meet a demand. `key` is as for Helm's `--set`. */
export type GapCause =
  | { type: "no-key" }
  /** The key reaches another container or pod too, which needs something else or was not tried. */
  | { type: "shared"; key: string; workload: string; container?: string; isTried: boolean }
  /** Helm replaces a list whole, and this one holds what the values must not. */
  | { type: "held"; key: string; what: "a secret" | "the release's name" | "the namespace" | "an image" }
  | { type: "pins-image"; key: string }
  | { type: "side-effect"; key: string; change: string }
  | { type: "refused"; key: string; error: string }
  /** It makes sense only together with another field, which cannot be set. */
  | { type: "incomplete" }
  /** The chart's own pod failed its trial with it. */
  | { type: "withheld" };

export interface Gap {
  demand: Demand;
  cause: GapCause;
}
