import { setImmediate as nextTurn } from "node:timers/promises";
import type { Logger } from "pino";
import { applyDefaults } from "../../shared/defaults/apply-defaults.ts";
import type { PodLike } from "../../shared/defaults/context.ts";
import { type Decision, sentence } from "../../shared/defaults/decision.ts";
import { ephemeralDecisions } from "../../shared/defaults/ephemeral.ts";
import { toPatch } from "../../shared/defaults/patch.ts";
import { stampedDecisions } from "../../shared/defaults/stamp.ts";
import { ANSWERED_BY, PROBE_NAMESPACE } from "../../shared/system/names.ts";
import { POLICY_SIZE_LIMIT, tooLargeInSum } from "../../shared/system/policy-size.ts";
import { FULL_VERSION } from "../../shared/version.ts";
import { type Caches, Unavailable } from "../caches.ts";
import type { Metrics, ReviewResult } from "../metrics.ts";
import { totalSize } from "../policies.ts";
import type { Reporter } from "../reporter.ts";
import { type Review, type ReviewAnswer, readReview, writeAnswer } from "./review.ts";

const PROBE: Decision = {
  rule: "probe",
  action: "add",
  path: ["metadata", "annotations", ANSWERED_BY],
  value: FULL_VERSION,
  reason: "it shows that the webhook answered",
};

/** The API server passes on about this many; it drops a warning that holds a control character. */
const MAX_WARNINGS = 16;

function warningOf({ container, reason, policy }: Decision): string {
  const text = `kubectl-app: ${sentence({ container, reason })}${policy ? ` (policy ${policy})` : ""}`;
  return text.replace(/\p{Cc}/gu, " ");
}

/** Defaults are not enforcement, so the pod is always allowed. */
function answerWith(pod: PodLike, decisions: Decision[]): ReviewAnswer {
  const patch = toPatch(pod, decisions);
  const warnings = decisions.filter(({ warning }) => warning).slice(0, MAX_WARNINGS);
  const answer: ReviewAnswer = { allowed: true };
  if (patch.length > 0) {
    answer.patchType = "JSONPatch";
    answer.patch = Buffer.from(JSON.stringify(patch)).toString("base64");
  }
  if (warnings.length > 0) answer.warnings = warnings.map(warningOf);
  return answer;
}

/**
 * Refuses a policy that would exceed the total size limit. One that shrinks is always allowed, so the limit can be met
 * again.
 */
function answerForPolicy({ name, size, oldSize }: NonNullable<Review["policy"]>, { policies }: Caches): ReviewAnswer {
  const total = totalSize(policies.values()) - (policies.get(name)?.size ?? 0) + size;
  if (size <= oldSize || total <= POLICY_SIZE_LIMIT) return { allowed: true };
  return { allowed: false, status: { code: 403, message: `with this one, ${tooLargeInSum(total)}` } };
}

interface ReviewerOptions {
  caches: Caches;
  metrics: Metrics;
  log: Logger;
  reporter: Reporter;
  /** Whether the configuration's failure policy is `Ignore`. */
  failsOpen: () => boolean;
}

/** Gives the error's name and place, never its message, which may quote the pod. */
export function describeFailure(error: unknown): string {
  if (error instanceof Unavailable) return error.message;
  if (!(error instanceof Error)) return "an unknown error";
  const place = error.stack?.slice(String(error).length).trim().split("\n")[0];
  return `${error.name} ${place ?? ""}`;
}

/** A review's text in, the answer's text out. Once a review has been read, it gets an answer with its UID. */
export function createReviewer(options: ReviewerOptions): (text: string) => Promise<string> {
  const { caches, metrics, log, reporter, failsOpen } = options;

  async function answerFor({ subject }: Review): Promise<ReviewAnswer> {
    if (!subject) return { allowed: true };
    const unsynced = caches.whyUnsynced();
    if (unsynced) throw new Unavailable(unsynced);
    const { pod, old, namespace } = subject;
    const context = await caches.contextFor(pod, namespace);
    if (old) {
      const decisions = ephemeralDecisions(pod, old, context);
      metrics.decided(decisions, []);
      return answerWith(pod, decisions);
    }
    const defaulted = applyDefaults(pod, context);
    metrics.decided(defaulted.decisions, defaulted.policies);
    const decisions = stampedDecisions(defaulted, context);
    return answerWith(pod, namespace === PROBE_NAMESPACE ? [...decisions, PROBE] : decisions);
  }

  /** On an error, follows the failure policy as the API server would if we had not answered, but names the cause. */
  function failed(error: unknown): ReviewAnswer {
    const message = `could not work out a pod's defaults: ${describeFailure(error)}`;
    reporter.trouble("AdmissionFailed", message);
    if (failsOpen()) return { allowed: true, warnings: [`kubectl-app: ${message}`] };
    return { allowed: false, status: { code: 500, message } };
  }

  async function handle(review: Review, started: number): Promise<string> {
    if (review.policy) return writeAnswer(review, answerForPolicy(review.policy, caches));
    let answer: ReviewAnswer;
    let result: ReviewResult;
    try {
      answer = await answerFor(review);
      result = answer.patch ? "mutated" : "unchanged";
    } catch (error) {
      answer = failed(error);
      result = "error";
    }
    metrics.admission(result, (performance.now() - started) / 1000);
    log.debug({ uid: review.uid.slice(0, 64), namespace: review.subject?.namespace, result }, "answered a review");
    return writeAnswer(review, answer);
  }

  // Yield first, so that watch events which arrived with the review are handled: a policy may be only a moment older
  // than the pod. Parse afterwards, so that a burst of large reviews is never in memory in parsed form all at once.
  return async (text): Promise<string> => {
    const started = performance.now();
    await nextTurn();
    return handle(readReview(text), started);
  };
}
