// A Job's time to live removes it whether it succeeded or failed. Only its events then tell which, for about an hour.
import type { CoreV1Event } from "@kubernetes/client-node";
import type { Client } from "../../shared/kube/client.ts";
import { ignoring } from "../../shared/kube/errors.ts";
import { isKind, type Typed } from "../../shared/kube/objects.ts";
import { EVENTS, pathOf } from "../../shared/kube/resources.ts";
import type { Entry } from "../inventory/state.ts";
import { type Assessment, type Health, terminal } from "./health.ts";
import { RUN_AGAIN } from "./jobs.ts";
import { type Event, slimEvent } from "./snapshot.ts";

/** The reasons for which the Job controller gives up. */
const GAVE_UP = [
  "BackoffLimitExceeded",
  "DeadlineExceeded",
  "PodFailurePolicy",
  "FailedIndexes",
  "MaxFailedIndexesExceeded",
];

export function assessRemovedJob(events: Event[]): Assessment {
  const failure = events.find(({ reason }) => GAVE_UP.includes(reason));
  if (failure) {
    const cause = terminal("Failed", `${failure.message}; the Job has since been removed, with its log`, RUN_AGAIN);
    return { state: "failed", summary: `failed (${failure.reason}), and removed`, causes: [cause] };
  }
  if (events.some(({ reason }) => reason === "Completed"))
    return { state: "ready", summary: "complete, and removed", hasSucceeded: true };
  return { state: "progressing", summary: "removed before it was seen to succeed", isUnknown: true };
}

/** Whether it is a Job that was written, and that no command has seen succeed. One that failed has no fingerprint. */
export function isUnconfirmedJob(entry: Entry): boolean {
  return isKind(entry, "Job.batch") && entry.uid !== undefined && (entry.unconfirmed || !entry.fingerprint);
}

export async function readRemovedJob(client: Client, entry: Entry): Promise<Health> {
  const { apiVersion, kind, namespace, name, uid } = entry;
  const query = { fieldSelector: `involvedObject.uid=${uid}` };
  const events = await client.list<Typed<CoreV1Event>>(pathOf(EVENTS, namespace), { query }).catch(ignoring(403));
  const assessment = assessRemovedJob((events ?? []).map(slimEvent));
  return { ref: { apiVersion, kind, namespace, name }, causes: [], pods: [], ...assessment };
}
