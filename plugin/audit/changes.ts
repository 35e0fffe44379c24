import { isDeepStrictEqual } from "node:util";
import { applyDefaults } from "../../shared/defaults/apply-defaults.ts";
import type { Context } from "../../shared/defaults/context.ts";
import { isRecord } from "../../shared/json.ts";
import { policyVersions } from "../../shared/policy/versions.ts";
import type { AuditSubject, WorkloadReport } from "./finding.ts";
import { differingPolicies, recordedVersions } from "./state.ts";

/** One field that differs between two pods. It lacks `before` if it is new, and `after` if it is gone. */
export interface FieldChange {
  /** "spec.initContainers[agent].image" */
  field: string;
  before?: unknown;
  after?: unknown;
}

/** One step of a field's name: ".image", or "[example.com/team]". */
export function fieldStep(key: string): string {
  return /^\w+$/.test(key) ? `.${key}` : `[${key}]`;
}

/** The parts of a map, or of a list whose items have distinct names. Anything else is compared whole. */
function partsOf(value: unknown): Map<string, unknown> | undefined {
  if (isRecord(value)) return new Map(Object.entries(value).map(([key, part]) => [fieldStep(key), part]));
  if (!Array.isArray(value) || !value.every((item) => isRecord(item) && "name" in item)) return undefined;
  const parts = new Map(value.map((item) => [`[${item.mountPath ?? item.name}]`, item]));
  return parts.size === value.length ? parts : undefined;
}

export function changesBetween(before: unknown, after: unknown, field = ""): FieldChange[] {
  if (isDeepStrictEqual(before, after)) return [];
  const [was, is] = [partsOf(before), partsOf(after)];
  // A container, volume or variable that comes or goes is one change, not one for each of its fields.
  const isWhole = field.endsWith("]") && (before === undefined || after === undefined);
  if (isWhole || (before !== undefined && !was) || (after !== undefined && !is) || !(was?.size || is?.size)) {
    return [{ field: field.slice(1), before, after }];
  }
  const steps = new Set([...(was?.keys() ?? []), ...(is?.keys() ?? [])]);
  return [...steps].flatMap((step) => changesBetween(was?.get(step), is?.get(step), field + step));
}

/** How the pod's defaults under the subject's context differ from those under `earlier`. */
export function changesUnder(
  subject: AuditSubject,
  earlier: Context,
): Pick<WorkloadReport, "changes" | "hiddenChanges"> {
  const { object, template, defaulted, context } = subject;
  const before = applyDefaults(template, earlier);
  const [then, now] = [policyVersions(before.policies, earlier), policyVersions(defaulted.policies, context)];
  const hiddenChanges = recordedVersions(object) ? differingPolicies(then, now) : [];
  return { changes: changesBetween(before.pod, defaulted.pod), hiddenChanges };
}
