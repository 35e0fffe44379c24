import { applyDefaults } from "../../shared/defaults/apply-defaults.ts";
import type { Context, PodLike } from "../../shared/defaults/context.ts";
import type { Decision } from "../../shared/defaults/decision.ts";
import { sentence } from "../../shared/defaults/decision.ts";
import { toPatch } from "../../shared/defaults/patch.ts";
import { stampedDecisions } from "../../shared/defaults/stamp.ts";
import { ANSWERED_BY, PROBE_NAMESPACE } from "../../shared/system/names.ts";
import { VERSION } from "../../shared/version.ts";
import type { Answer } from "./review.ts";

const PROBE: Decision = {
  rule: "probe",
  action: "add",
  path: ["metadata", "annotations", ANSWERED_BY],
  value: VERSION,
  reason: "it shows that the webhook answered",
};

/** The API server passes on about this many; it drops a warning that holds a control character. */
const MAX_WARNINGS = 16;

function warningOf({ container, reason, policy }: Decision): string {
  const text = `kubectl-app: ${sentence({ container, reason })}${policy ? ` (policy ${policy})` : ""}`;
  return text.replace(/\p{Cc}/gu, " ");
}

/** The answer for a pod that is being created. Defaults are not enforcement, so it is always allowed. */
export function decide(pod: PodLike, context: Context): { answer: Answer; decisions: Decision[] } {
  const defaulted = applyDefaults(pod, context);
  const changes = stampedDecisions(defaulted);
  const patch = toPatch(pod, context.namespace?.metadata?.name === PROBE_NAMESPACE ? [...changes, PROBE] : changes);
  const warnings = defaulted.decisions.filter(({ warning }) => warning).slice(0, MAX_WARNINGS);
  const answer: Answer = { allowed: true };
  if (patch.length > 0) {
    answer.patchType = "JSONPatch";
    answer.patch = Buffer.from(JSON.stringify(patch)).toString("base64");
  }
  if (warnings.length > 0) answer.warnings = warnings.map(warningOf);
  return { answer, decisions: defaulted.decisions };
}
