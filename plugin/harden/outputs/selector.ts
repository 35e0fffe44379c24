import { sortKeys } from "../../../shared/json.ts";
import type { KubeObject, Labels } from "../../../shared/kube/objects.ts";
import { selects } from "../../../shared/policy/match.ts";
import type { Selector } from "../../../shared/policy/policy.ts";
import { INSTANCE_LABEL } from "../../app/names.ts";
import type { PodTemplate } from "../../app/templates.ts";
import { selectorOf } from "../../run/labels.ts";
import { runsToCompletion } from "../subject.ts";
import { workloadOf } from "./overlay.ts";

/** A workload, and one of its pod templates. */
export interface Pods {
  object: KubeObject;
  template: PodTemplate;
}

const SET_BY_CONTROLLER = /(controller-uid|job-name|pod-template-hash|controller-revision-hash)$/;
const NAMES_A_VERSION = /(chart|version|revision|hash|checksum|sha\d*|commit|digest|build|generation|timestamp)$/i;
/** Such as "shop-1.2.3", a commit, or a time. */
const LOOKS_LIKE_A_VERSION = /(^|[-_])v?\d+\.\d+|^(?=.*\d)[0-9a-f]{7,}$/;

function isPassingKey(key: string): boolean {
  return SET_BY_CONTROLLER.test(key) || NAMES_A_VERSION.test(key) || key.startsWith("checksum/");
}

function labelsOf({ template }: Pods): Labels {
  return template.metadata?.labels ?? {};
}

/** A Job's selector is the controller's, and not its author's. */
function ownSelector(pods: Pods): Selector | undefined {
  return runsToCompletion(pods) ? undefined : selectorOf(pods.object);
}

/** A Workload's file does not say which app it will be applied as. */
function isKnown(key: string, { object }: Pods): boolean {
  return key !== INSTANCE_LABEL || workloadOf(object) === undefined;
}

/** Whether the workload's next version will have this label too, with the same value. */
function isLasting(key: string, pods: Pods): boolean {
  if (isPassingKey(key) || !isKnown(key, pods)) return false;
  return isFixed(key, pods) || !LOOKS_LIKE_A_VERSION.test(labelsOf(pods)[key] ?? "");
}

/**
 * Whether the label is in the workload's selector, which cannot change. Then it lasts even if it looks like a version.
 */
function isFixed(key: string, pods: Pods): boolean {
  return ownSelector(pods)?.matchLabels?.[key] !== undefined && !SET_BY_CONTROLLER.test(key) && isKnown(key, pods);
}

/** The selector with only the terms that `isKept` accepts, sorted. `undefined` if none is left. */
function withTerms(selector: Selector, isKept: (key: string) => boolean = (): boolean => true): Selector | undefined {
  const labels = Object.entries(selector.matchLabels ?? {}).filter(([key]) => isKept(key));
  const expressions = (selector.matchExpressions ?? []).filter(({ key }) => isKept(key));
  if (labels.length + expressions.length === 0) return undefined;
  expressions.sort((a, b) => Number(a.key > b.key) - Number(a.key < b.key));
  const terms = {
    matchExpressions: expressions.length > 0 ? expressions : undefined,
    matchLabels: labels.length > 0 ? Object.fromEntries(labels) : undefined,
  };
  return sortKeys(terms) as Selector;
}

/** Whether the selector picks these pods, or would but for the labels of another version. */
export function selectsAnyVersion(selector: Selector | undefined, pods: Pods): boolean {
  const lasting = selector && withTerms(selector, (key) => isLasting(key, pods) || isFixed(key, pods));
  return selects(lasting, labelsOf(pods));
}

/** The workload's own selector; for a Job, which has none, all its labels. Without those that name a version. */
export function lastingSelector(pods: Pods): Selector | undefined {
  const lasting = (selector: Selector = {}): Selector | undefined => withTerms(selector, (key) => isLasting(key, pods));
  return lasting(ownSelector(pods)) ?? lasting({ matchLabels: labelsOf(pods) });
}

/** A selector term that matches `pods` and not `other`. */
function termAgainst(pods: Pods, other: Pods): Selector | undefined {
  const [own, theirs] = [labelsOf(pods), labelsOf(other)];
  for (const isUsable of [isLasting, isFixed]) {
    const differing = Object.keys(own).filter((key) => own[key] !== theirs[key] && isUsable(key, pods));
    const [label] = differing.sort();
    if (label !== undefined) return { matchLabels: { [label]: own[label] as string } };
    const extra = Object.keys(theirs).filter((key) => !(key in own) && isKnown(key, pods) && isUsable(key, other));
    const [key] = extra.sort();
    if (key !== undefined) return { matchExpressions: [{ key, operator: "DoesNotExist" }] };
  }
  return undefined;
}

/**
 * Selects the pods of each version of a workload, and as few of the others as labels allow. An `earlier` selector is
 * only ever narrowed, since it may keep out a workload that is not there today, such as a hook.
 */
export function selectorApart(pods: Pods, others: readonly Pods[], earlier?: Selector): Selector | undefined {
  const kept = earlier && withTerms(earlier, (key) => isLasting(key, pods) || isFixed(key, pods));
  let selector = kept && selects(kept, labelsOf(pods)) ? kept : lastingSelector(pods);
  for (const other of others) {
    const term = selects(selector, labelsOf(other)) && termAgainst(pods, other);
    if (!term) continue;
    selector = withTerms({
      matchLabels: { ...selector?.matchLabels, ...term.matchLabels },
      matchExpressions: [...(selector?.matchExpressions ?? []), ...(term.matchExpressions ?? [])],
    });
  }
  return selector;
}
