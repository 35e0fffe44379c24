import type { Client } from "../../shared/kube/client.ts";
import { readContainerLog } from "../../shared/kube/container-log.ts";
import type { Ref } from "../../shared/kube/objects.ts";
import { APP_INIT } from "../../shared/policy/policy.ts";
import type { Mask } from "../app/mask.ts";
import type { Restrictions } from "../app/restrictions.ts";
import { awaitedBy } from "./assess.ts";
import { type Cause, type Health, transient } from "./health.ts";
import { adviceOnDefault } from "./likely-default.ts";
import { excerptOf } from "./log-excerpt.ts";

/** A cause as it is reported: with the object that it holds up, and the lines of the container's log that matter. */
export interface Diagnosis extends Pick<Cause, "reason" | "message" | "advice" | "pod" | "container"> {
  object: Ref;
  log: string[];
  /** More of the log, masked too. It is kept with a failed revision, and never printed with the cause. */
  fullLog?: string[];
}

/** A stack or a dump of goroutines can put the error far from the end. */
const READ = { tailLines: 1000, limitBytes: 4 * 1024 * 1024 };
const SHOWN = { lines: 10, bytes: 8 * 1024 };
const KEPT = { lines: 200, bytes: 16 * 1024 };

async function lastLines(client: Client, namespace: string | undefined, cause: Cause): Promise<string[]> {
  if (!cause.log) return [];
  const { pod, container } = cause;
  // The container may have been restarted since the status was written, which moves its log.
  for (const previous of [cause.log === "previous", cause.log !== "previous"]) {
    const request = { namespace, pod, container, previous, ...READ };
    const text = await readContainerLog(client, request, { signal: AbortSignal.timeout(2000) }).catch(() => "");
    if (text.trim()) return text.trimEnd().split(/\r?\n/);
  }
  return [];
}

export async function diagnose(
  client: Client,
  object: Ref,
  cause: Cause,
  mask: Mask,
  restrictions?: Restrictions,
): Promise<Diagnosis> {
  const { reason, pod, container } = cause;
  const lines = (await lastLines(client, object.namespace, cause)).map(mask);
  const log = excerptOf(lines, SHOWN);
  const fullLog = lines.length > 0 ? excerptOf(lines, KEPT) : undefined;
  const advice = adviceOnDefault(object, cause, log, restrictions) ?? cause.advice;
  // These messages may quote a program's output or an expanded command, so secrets are masked. The others hold only
  // names.
  const quotes = ["Probe", "CannotStart", "MissingProgram", "Degraded", "Failed"].includes(reason);
  const message = quotes ? mask(cause.message) : cause.message;
  return { object, reason, message, advice, pod, container, log, fullLog };
}

/** A cause as `-o json` prints it. */
export function withoutFullLog({ fullLog, ...diagnosis }: Diagnosis): Diagnosis {
  return diagnosis;
}

/** One cause for each reason and container: ten replicas with one fault are one finding. */
export function distinctCauses({ causes }: Health): Cause[] {
  const byFault = new Map<string, Cause>();
  for (const cause of causes) {
    const fault = `${cause.reason} ${cause.container}`;
    if ((cause.crashes ?? 0) > (byFault.get(fault)?.crashes ?? -1)) byFault.set(fault, cause);
  }
  return [...byFault.values()];
}

/** Waiting for a dependency is no fault while a rollout goes on, but it explains one that has not ended. */
function waitingCauses({ pods }: Health): Cause[] {
  const pod = pods.find((one) => awaitedBy(one).length > 0);
  if (!pod) return [];
  const { name } = pod.metadata;
  const message = `pod ${name} is still waiting for ${awaitedBy(pod).join(", ")}`;
  const advice = "check that address, and that what serves it is up";
  return [{ ...transient("WaitingFor", message, advice), pod: name, container: APP_INIT, log: "current" }];
}

export function diagnoseAll(
  client: Client,
  healths: Health[],
  mask: Mask,
  restrictions?: Restrictions,
): Promise<Diagnosis[]> {
  const diagnoses = healths.flatMap((health) => {
    const causes = health.causes.length > 0 ? distinctCauses(health) : waitingCauses(health);
    return causes.map((cause) => diagnose(client, health.ref, cause, mask, restrictions));
  });
  return Promise.all(diagnoses);
}
