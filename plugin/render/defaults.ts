import { applyDefaults, type Defaulted } from "../../shared/defaults/apply-defaults.ts";
import type { Context } from "../../shared/defaults/context.ts";
import { type Decision, sentence } from "../../shared/defaults/decision.ts";
import { accountOf } from "../../shared/defaults/pod.ts";
import { type Path, valueAt } from "../../shared/json.ts";
import type { KubeObject } from "../../shared/kube/objects.ts";
import { policyVersions, RENDERED_UNDER } from "../../shared/policy/versions.ts";
import { type TemplateAt, templatesIn } from "../app/custom-templates.ts";
import type { PodTemplate } from "../app/templates.ts";
import type { Contexts } from "./contexts.ts";

function replaced(node: unknown, [key, ...rest]: Path, value: unknown): unknown {
  if (key === undefined) return value;
  const child = replaced(valueAt(node, [key]), rest, value);
  return Array.isArray(node)
    ? node.map((item, index) => (index === key ? child : item))
    : { ...(node as object), [key]: child };
}

function warningsOf({ result: { pod, decisions }, context }: DefaultedTemplate, { namespaces }: Contexts): string[] {
  const { accounts, hasAllAccounts } = namespaces.of(context.namespace?.metadata?.name ?? "");
  const warnings = decisions.filter(({ warning }) => warning).map(sentence);
  const account = accountOf(pod.spec);
  const startsList = ({ rule, path }: Decision): boolean => rule === "pull-secrets" && path.at(-1) === 0;
  if (!hasAllAccounts && !accounts.has(account) && decisions.some(startsList)) {
    warnings.push(`account ${account} is not known here, and the policy's pull secrets will displace any that it has`);
  }
  return warnings;
}

export interface DefaultedTemplate extends TemplateAt {
  context: Context;
  result: Defaulted<PodTemplate>;
}

/** An object that has pod templates, and what the defaults make of it. */
export interface DefaultedObject {
  written: KubeObject;
  defaulted: KubeObject;
  templates: DefaultedTemplate[];
  warnings: string[];
}

/** With `isApp`, a workload also records the policies that selected it, for `audit`. */
export function withDefaults(written: KubeObject, contexts: Contexts, isApp: boolean): DefaultedObject {
  const templates = templatesIn(written).map((at) => {
    const context = contexts.of(written, at);
    return { ...at, context, result: applyDefaults(at.template, context) };
  });
  let defaulted = written;
  for (const { path, result } of templates) defaulted = replaced(defaulted, path, result.pod) as KubeObject;
  const versions = new Set(templates.flatMap(({ result, context }) => policyVersions(result.policies, context)));
  if (isApp && keepsRecord(written) && versions.size > 0) {
    const annotations = { ...written.metadata.annotations, [RENDERED_UNDER]: [...versions].join(",") };
    defaulted = { ...defaulted, metadata: { ...written.metadata, annotations } };
  }
  return { written, defaulted, templates, warnings: templates.flatMap((each) => warningsOf(each, contexts)) };
}

/**
 * Whether an object records the policies that it was rendered under. Not a Pod or a Job: a change would run it again.
 */
export function keepsRecord({ kind }: KubeObject): boolean {
  return kind !== "Pod" && kind !== "Job";
}
