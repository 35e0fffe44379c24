import { labelOf } from "../../shared/kube/objects.ts";
import { NEEDS } from "../../shared/policy/needs.ts";
import { listed } from "../app/names.ts";
import type { Conflict } from "../harden/outputs/policy.ts";

export function conflictText(conflict: Conflict): string {
  const workload = labelOf(conflict.workload);
  if (conflict.type === "indistinct") {
    const others = listed(conflict.others.map((other) => labelOf(other)));
    return `${workload} gets no policy: no lasting label, container name or image tells its pods from those of ${others}, which would get its needs too. Give one of them a label of its own, or use -o patch`;
  }
  const { container, policies, fields } = conflict;
  const [source, fix] =
    policies.length > 0
      ? [`policy ${listed(policies)}`, "Remove that entry, or harden the workload that it is for"]
      : [`its annotation ${NEEDS}`, "Remove that, or use -o patch"];
  return `${workload}: container ${container} would not run as it was tried, since ${source} changes its ${fields.join(", ")}. ${fix}`;
}
