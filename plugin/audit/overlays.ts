import { isRecord, valueAt } from "../../shared/json.ts";
import type { KubeObject } from "../../shared/kube/objects.ts";
import { NEEDS } from "../../shared/policy/needs.ts";

/** The sidecars, init containers or `before` Jobs of a Workload's document, by name. */
export function membersOf(overlay: KubeObject, ...fields: ("sidecars" | "init" | "before")[]): [string, unknown][] {
  return fields.flatMap((field) => {
    const members = valueAt(overlay, ["spec", field]);
    return isRecord(members) ? Object.entries(members) : [];
  });
}

/** Whether a Workload's document has the form of what `harden` prints: a profile, needs, and nothing else. */
export function isResultOverlay(overlay: KubeObject): boolean {
  const hasOnly = (value: unknown, ...fields: string[]): boolean =>
    Object.keys(value ?? {}).every((field) => fields.includes(field));
  const members = membersOf(overlay, "sidecars", "init", "before").map(([, member]) => member);
  return (
    hasOnly(overlay.spec, "security", "sidecars", "init", "before", "podAnnotations") &&
    hasOnly(valueAt(overlay, ["spec", "podAnnotations"]), NEEDS) &&
    members.every((member) => hasOnly(member, "security")) &&
    [overlay.spec, ...members].some((each) => valueAt(each, ["security", "profile"]))
  );
}
