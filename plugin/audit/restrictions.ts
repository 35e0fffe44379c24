import type { V1Container, V1PodSpec } from "@kubernetes/client-node";
import { annotationOf, containersOf, DEFAULTS, items, words } from "../../shared/defaults/pod.ts";
import { OUR_VOLUMES } from "../../shared/policy/policy.ts";
import { PATCHED } from "../app/app.ts";
import type { Restriction } from "../app/restrictions.ts";
import { PART_OF } from "../inventory/owner.ts";
import type { AuditSubject } from "./finding.ts";

/** Every security setting of a container that could stop its program, whether the author or the defaults set it. */
export function restrictionsOn(
  { securityContext: own }: V1Container,
  { securityContext: pod }: V1PodSpec,
): Restriction[] {
  const user = own?.runAsUser ?? pod?.runAsUser;
  const dropped = words(own?.capabilities?.drop);
  const holds: [Restriction, unknown][] = [
    ["user", user],
    ["read-only-root", own?.readOnlyRootFilesystem],
    ["capabilities", dropped.includes("ALL")],
    ["root-capabilities", dropped.includes("ALL") && user === 0],
    ["raw-sockets", dropped.includes("NET_RAW")],
    ["escalation", own?.allowPrivilegeEscalation === false],
    ["seccomp", own?.seccompProfile ?? pod?.seccompProfile],
  ];
  return holds.filter(([, isSet]) => isSet).map(([restriction]) => restriction);
}

/** The restrictions that the author wrote, by container. None if the template holds defaults, which look the same. */
export function authorsRestrictions({ object, template }: AuditSubject): Map<string, Restriction[]> {
  const { spec } = template;
  const holdsDefaults =
    object.metadata.labels?.[PART_OF] !== undefined ||
    annotationOf(template, DEFAULTS) !== undefined ||
    annotationOf(template, PATCHED) !== undefined ||
    items(spec.volumes).some(({ name }) => name.startsWith(OUR_VOLUMES));
  return new Map(holdsDefaults ? [] : containersOf(spec).map((each) => [each.name, restrictionsOn(each, spec)]));
}
