import { labelOf } from "../../shared/kube/objects.ts";
import type { Diagnosis } from "../health/diagnosis.ts";
import type { Change } from "../release/run.ts";

export function changeLine({ action, reason, ...ref }: Change, home: string): string {
  return `${labelOf(ref, home)} ${action}${reason ? ` (${reason})` : ""}`;
}

/** The cause after `lead`, the container's last words, and what to do. */
export function diagnosisLines(lead: string, { message, log, advice }: Diagnosis): string {
  return [`${lead}: ${message}`, ...log.map((line) => `  | ${line}`), `  -> ${advice}`].join("\n");
}
