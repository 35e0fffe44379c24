import { createInterface } from "node:readline";
import pLimit from "p-limit";
import type { Client } from "../../shared/kube/client.ts";
import { type LogRequest, openContainerLog } from "../../shared/kube/container-log.ts";
import { messageOf } from "../../shared/kube/errors.ts";
import type { RestrictedContainer, Restriction } from "../app/restrictions.ts";
import { defaultBehind } from "../health/likely-default.ts";
import { type Audited, type Finding, riskIn } from "./finding.ts";
import type { SeenPod } from "./pods.ts";

const LOG_TIMEOUT = 60_000;
const LONGEST_LINE = 1000;
const LONGEST_QUOTE = 200;

const limit = pLimit(8);

/** The first line of a container's log that shows a denial caused by a default, with that default. */
async function readDenial(
  client: Client,
  request: LogRequest,
  container: Pick<RestrictedContainer, "restrictions" | "mounts">,
): Promise<{ line: string; setting: string } | undefined> {
  const input = await openContainerLog(client, request, { signal: AbortSignal.timeout(LOG_TIMEOUT) });
  try {
    for await (const line of createInterface({ input })) {
      const setting = defaultBehind(line.slice(0, LONGEST_LINE), container);
      if (setting) return { line: line.trim().slice(0, LONGEST_QUOTE), setting };
    }
    return undefined;
  } finally {
    input.destroy();
  }
}

/**
 * At most one risk for each container whose log has a denial. An unreadable log is a risk too, since it may hold one.
 */
export async function readDeniedRisks(
  client: Client,
  { report: { namespace, containers }, harden }: Audited,
  pods: readonly SeenPod[],
  authors: ReadonlyMap<string, Restriction[]>,
): Promise<Finding[]> {
  async function riskOf(container: string): Promise<Finding[]> {
    const unread: Finding[] = [];
    for (const { name: pod, containers: started } of pods) {
      const { restrictions: all = [], mounts = [] } = started.find(({ name }) => name === container) ?? {};
      const restrictions = all.filter((restriction) => !authors.get(container)?.includes(restriction));
      if (restrictions.length === 0) continue;
      try {
        const denial = await readDenial(client, { namespace, pod, container }, { restrictions, mounts });
        if (!denial) continue;
        const reason = `pod ${pod} logged ${JSON.stringify(denial.line)}; the likely cause is a default (${denial.setting}); find what it needs with: ${harden}`;
        return [riskIn(container, "denied", reason)];
      } catch (error) {
        unread.push(riskIn(container, "log-unread", `the log of pod ${pod} could not be read: ${messageOf(error)}`));
      }
    }
    return unread.slice(0, 1);
  }
  return (await limit.map(containers, ({ name }) => riskOf(name))).flat();
}
