import { createInterface } from "node:readline";
import type { Client } from "../../shared/kube/client.ts";
import { openContainerLog } from "../../shared/kube/container-log.ts";
import { pollUntil } from "../../shared/poll.ts";
import type { LivePod } from "./health.ts";
import { statusesOf } from "./pod-causes.ts";

/** One run of one container. */
export interface LogSource {
  id: string;
  namespace?: string;
  pod: string;
  container: string;
}

export interface LogOptions {
  follow: boolean;
  previous: boolean;
  tail?: number;
  /** In milliseconds. */
  since?: number;
}

/** The containers that have a log: a run under way or ended, or with `previous` the one before. */
export function logSourcesOf(pod: LivePod, previous: boolean): LogSource[] {
  const { namespace, name = "" } = pod.metadata;
  return statusesOf(pod).flatMap(({ name: container, state, lastState }) => {
    const current = state?.running ?? state?.terminated;
    const run = previous ? lastState?.terminated : (current ?? lastState?.terminated);
    return run ? { id: `${pod.metadata.uid} ${container} ${run.startedAt}`, namespace, pod: name, container } : [];
  });
}

/** Passes on each line with its time. A followed log that breaks off is taken up after the last line seen. */
export async function readLog(
  client: Client,
  source: LogSource,
  options: LogOptions,
  onLine: (time: string, text: string) => void,
): Promise<void> {
  const { follow, previous, tail, since } = options;
  const { namespace, pod, container } = source;
  let last: string | undefined;
  async function readToEnd(): Promise<boolean> {
    const resumedAt = last;
    const from = resumedAt
      ? { sinceTime: resumedAt }
      : { tailLines: tail, sinceSeconds: since && Math.ceil(since / 1000) };
    const request = { namespace, pod, container, follow, previous, timestamps: true, ...from };
    const response = await openContainerLog(client, request);
    try {
      for await (const line of createInterface({ input: response, crlfDelay: Number.POSITIVE_INFINITY })) {
        const [, time = last ?? "", text = line] = /^(\d{4}-\S+) (.*)/s.exec(line) ?? [];
        if (resumedAt && time <= resumedAt) continue;
        last = time;
        onLine(time, text);
      }
      return true;
    } catch (error) {
      if (!follow) throw error;
      return false;
    }
  }
  await pollUntil(readToEnd, { every: 500 });
}
