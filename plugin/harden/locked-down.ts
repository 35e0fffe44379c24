import { applyDefaults, type Defaulted } from "../../shared/defaults/apply-defaults.ts";
import { type Context, ENFORCE } from "../../shared/defaults/context.ts";
import { annotationOf, containersOf, items, SECURITY_PROFILE, SKIP } from "../../shared/defaults/pod.ts";
import { realPath } from "../../shared/defaults/volumes.ts";
import { NEEDS, type Needs } from "../../shared/policy/needs.ts";
import { AREAS, type Profile } from "../../shared/policy/policy.ts";
import type { PodTemplate } from "../app/templates.ts";
import { isPath, type Need, needsOf } from "./search/need.ts";
import { containerNames, type Subject } from "./subject.ts";

// Trials and results get their settings from `applyDefaults`, so the pod that is tried is the pod that a user gets.

/** The needs of each container, including its profile, by the container's name. */
export type NeedsByContainer = Record<string, Needs>;

export function needsByContainer(subject: Subject, profile: Profile, needs: readonly Need[]): NeedsByContainer {
  return Object.fromEntries(containerNames(subject).map((name) => [name, { profile, ...needsOf(name, needs) }]));
}

/** The context without the policies' needs and security exemptions, which would otherwise change what a trial tests. */
function neutral(context: Context): Context {
  const { [ENFORCE]: level, ...labels } = context.namespace?.metadata?.labels ?? {};
  const policies = context.policies?.map((policy) => {
    const skip = policy.spec.skip?.filter((area) => area !== "security");
    return { ...policy, spec: { ...policy.spec, skip, images: undefined } };
  });
  // Without the Pod Security label, `applyDefaults` keeps a need that the namespace refuses, and the API server says
  // why.
  const namespace = { metadata: { ...context.namespace?.metadata, labels } };
  return { ...context, policies, namespace, profile: level === "restricted" ? level : context.profile };
}

function annotated(template: PodTemplate, skipped: readonly string[], settings?: NeedsByContainer): PodTemplate {
  const { [SECURITY_PROFILE]: _profile, [NEEDS]: _needs, ...others } = template.metadata?.annotations ?? {};
  const annotations = {
    ...others,
    [SKIP]: skipped.join(",") || "false",
    ...(settings && { [NEEDS]: JSON.stringify(settings) }),
  };
  return { ...template, metadata: { ...template.metadata, annotations } };
}

const OTHER_AREAS = AREAS.filter((area) => area !== "security");

function ownSkips(template: PodTemplate): string[] {
  const asked: string[] = annotationOf(template, SKIP)?.match(/[^\s,]+/g) ?? [];
  return OTHER_AREAS.filter((area) => asked.includes(area) || asked.includes("true"));
}

/** The pod with its API token, if its author left it one. */
export function withToken(pod: PodTemplate, { template }: Subject): PodTemplate {
  return { ...pod, spec: { ...pod.spec, automountServiceAccountToken: template.spec.automountServiceAccountToken } };
}

/** The pod with every default but those of security, and with its token. */
export function asWritten(subject: Subject): PodTemplate {
  const { template, context } = subject;
  return withToken(
    applyDefaults(annotated(template, [...ownSkips(template), "security"]), neutral(context)).pod,
    subject,
  );
}

export function lockedDown({ template, context }: Subject, settings: NeedsByContainer): PodTemplate {
  return applyDefaults(annotated(template, ownSkips(template), settings), neutral(context)).pod;
}

/** The pod with the defaults of security and no others. */
export function securityAlone({ template, context }: Subject, settings: NeedsByContainer): Defaulted<PodTemplate> {
  return applyDefaults(annotated(template, OTHER_AREAS, settings), neutral(context));
}

/** A need that the defaults left out of the pod. A trial without it would prove nothing about the result. */
export function withheldNeed({ spec }: PodTemplate, needs: readonly Need[]): Need | undefined {
  function isGiven(need: Need): boolean {
    const { volumeMounts, securityContext, env } = containersOf(spec).find(({ name }) => name === need.container) ?? {};
    if (isPath(need)) return items(volumeMounts).some(({ mountPath }) => realPath(mountPath) === realPath(need.value));
    if (need.field === "runAsUser")
      return (securityContext?.runAsUser ?? spec.securityContext?.runAsUser) === need.value;
    if (need.field === "fsGroup") return spec.securityContext?.fsGroup !== undefined;
    return need.field !== "env" || items(env).some(({ name }) => name === need.name);
  }
  return needs.find((need) => !isGiven(need));
}
