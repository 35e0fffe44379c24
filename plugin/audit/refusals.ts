import { sentence } from "../../shared/defaults/decision.ts";
import { annotationOf, DEFAULTS, type Pod, SKIP } from "../../shared/defaults/pod.ts";
import { valueAt } from "../../shared/json.ts";
import { isKind, type KubeObject } from "../../shared/kube/objects.ts";
import type { Admission, Unserved } from "./admission.ts";
import type { AuditSubject, Finding, WorkloadReport } from "./finding.ts";
import { enforcedIn, type Standard, violationsOf } from "./pod-security.ts";
import { quotaRefusal } from "./quota.ts";
import { controllerOf, isFinished } from "./workloads.ts";

type Verdict = Pick<WorkloadReport, "refused" | "needsWebhook" | "findings">;

const REFUSED = "new pods would be refused";

function commandToServe(unserved: Unserved, namespace: string): string {
  if (unserved === "not-installed") return "kubectl app webhook install";
  if (unserved === "not-enabled") return `kubectl app webhook enable ${namespace}`;
  return `kubectl app webhook ${unserved === "paused" ? "resume" : "status"}`;
}

function isShortOfPods(object: KubeObject): boolean {
  const count = (part: string): number => Number(valueAt(object, [part, "replicas"]) ?? 0);
  return count("status") < count("spec");
}

/** Why Pod Security refuses a pod, by its first violation. */
function podSecurityRefusal(pod: Pod, standard: Standard | undefined): string | undefined {
  const [first, ...others] = standard ? violationsOf(pod, standard) : [];
  if (!first) return undefined;
  const violation = sentence({ container: first.container, reason: `${first.field} ${first.problem}` });
  const more = others.length > 0 ? `, and ${others.length} more` : "";
  return `the namespace enforces Pod Security ${standard?.level} (${violation}${more})`;
}

/** Whether the API server would refuse the workload's next pod: as things are today, and without the webhook. */
export function admissionVerdictOf(subject: AuditSubject, admission: Admission): Verdict {
  const { object, template, defaulted, context, namespace } = subject;
  if (isFinished(object)) return { refused: false, needsWebhook: false, findings: [] };
  const standard = enforcedIn(context.namespace, admission.minor);
  const judge = (pod: Pod): { security?: string; quota?: string } => ({
    security: podSecurityRefusal(pod, standard),
    quota: quotaRefusal(pod.spec, admission.quotasIn(namespace), context),
  });
  const [asWritten, withDefaults] = [judge(template), judge(defaulted.pod)];
  const unserved = admission.whyUnserved(context.namespace);
  const { security, quota } = unserved ? asWritten : withDefaults;
  const isCured = Boolean(asWritten.security || asWritten.quota) && !withDefaults.security && !withDefaults.quota;
  const serve = unserved && commandToServe(unserved, namespace);
  const fix = isCured ? `; they would pass with the defaults: ${serve}` : "";
  const findings: Finding[] = [];

  const isBlocked = unserved === "blocking" && annotationOf(template, SKIP) !== "true";
  if (isBlocked) {
    const reason = `${REFUSED}: no replica of the webhook is ready; see: ${serve}`;
    findings.push({ type: "risk", rule: "refused-by-webhook", reason });
  }
  if (security)
    findings.push({ type: "risk", rule: "refused-by-pod-security", reason: `${REFUSED}: ${security}${fix}` });
  if (quota) {
    const isTipped = !asWritten.quota;
    const cause = isTipped ? "; they would fit without what the defaults add" : fix;
    // A quota that is simply used up harms nothing while the workload has all its pods.
    const type = isTipped || isCured || isShortOfPods(object) ? "risk" : "note";
    findings.push({ type, rule: "refused-by-quota", reason: `${REFUSED}: ${quota}${cause}` });
  }

  // A pod that an operator made already holds its defaults, so there is no telling whether it would pass without them.
  const isOperatorsPod = isKind(object, "Pod") && controllerOf(object) !== undefined;
  const mayNeedWebhook =
    isOperatorsPod && standard?.level === "restricted" && annotationOf(template, DEFAULTS) !== undefined;
  if (mayNeedWebhook && serve) {
    const reason = `the webhook completed this pod, so Pod Security restricted may refuse its replacement: ${serve}`;
    findings.push({ type: "risk", rule: "may-be-refused", reason });
  }
  return { refused: Boolean(isBlocked || security || quota), needsWebhook: isCured || mayNeedWebhook, findings };
}

/**
 * Whether Pod Security `baseline` refuses the pod, for an audit of files. Violations of `restricted` are reported
 * elsewhere.
 */
export function baselineRefusal({ defaulted, context }: AuditSubject): Finding[] {
  const standard = enforcedIn(context.namespace);
  const refusal = standard?.level === "baseline" && podSecurityRefusal(defaulted.pod, standard);
  return refusal ? [{ type: "risk", rule: "refused-by-pod-security", reason: `${REFUSED}: ${refusal}` }] : [];
}
