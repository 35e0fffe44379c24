import { setImmediate as nextTurn } from "node:timers/promises";
import type { Logger } from "pino";
import { type Caches, Unavailable } from "../caches.ts";
import type { Metrics, Result } from "../metrics.ts";
import type { Reporter } from "../reporter.ts";
import { decide } from "./decide.ts";
import { type Answer, type Review, readReview, writeAnswer } from "./review.ts";

interface ReviewerOptions {
  caches: Caches;
  metrics: Metrics;
  log: Logger;
  reporter: Reporter;
  /** Whether the configuration's failure policy is `Ignore`. */
  failsOpen: () => boolean;
}

/** An error's own message may quote the pod; where it was thrown cannot. */
export function describeFailure(error: unknown): string {
  if (error instanceof Unavailable) return error.message;
  if (!(error instanceof Error)) return "an unknown error";
  const place = error.stack?.slice(String(error).length).trim().split("\n")[0];
  return `${error.name} ${place ?? ""}`;
}

/** A review's text in, the answer's text out. Once a review has been read, it gets an answer with its UID. */
export function createReviewer(options: ReviewerOptions): (text: string) => Promise<string> {
  const { caches, metrics, log, reporter, failsOpen } = options;

  async function answerFor({ creation }: Review): Promise<Answer> {
    if (!creation) return { allowed: true };
    const cold = caches.whyCold();
    if (cold) throw new Unavailable(cold);
    const { answer, decisions } = decide(creation.pod, await caches.contextFor(creation.pod, creation.namespace));
    for (const { rule, action } of decisions) metrics.decision(rule, action);
    return answer;
  }

  /** What the API server would do if we had not answered at all, but with the cause. */
  function failed(error: unknown): Answer {
    const message = `could not work out a pod's defaults: ${describeFailure(error)}`;
    reporter.trouble("AdmissionFailed", message);
    if (failsOpen()) return { allowed: true, warnings: [`kubectl-app: ${message}`] };
    return { allowed: false, status: { code: 500, message } };
  }

  async function handle(review: Review, started: number): Promise<string> {
    let answer: Answer;
    let result: Result;
    try {
      answer = await answerFor(review);
      result = answer.patch ? "mutated" : "unchanged";
    } catch (error) {
      answer = failed(error);
      result = "error";
    }
    metrics.admission(result, (performance.now() - started) / 1000);
    log.debug({ uid: review.uid.slice(0, 64), namespace: review.creation?.namespace, result }, "answered a review");
    return writeAnswer(review, answer);
  }

  // Watch events that arrived along with a review go first: a policy may be only a moment older than the pod.
  // It is parsed only then, so that a burst of large ones is never in memory in that form all at once.
  return async (text): Promise<string> => {
    const started = performance.now();
    await nextTurn();
    return handle(readReview(text), started);
  };
}
