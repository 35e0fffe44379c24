import type { V1Container, V1ContainerStateTerminated, V1ContainerStatus } from "@kubernetes/client-node";
import { CONFIG_MAPS, pathOf, SECRETS } from "../../shared/kube/resources.ts";
import { type Cause, dependent, type LivePod, terminal, times, transient } from "./health.ts";
import type { Event } from "./snapshot.ts";

/** Reads the kubelet's words for a Secret, ConfigMap or key that is not there. */
export function missingCause(text: string, who: string, namespace: string | undefined): Cause | undefined {
  const [, key, holder] =
    /couldn't find key (\S+) in (\w+ \S+)/.exec(text) ??
    /references non-existent (?:secret|config) key: (\S+)/.exec(text) ??
    [];
  if (key) {
    const where = holder?.replace(`${namespace}/`, "") ?? `the source of volume ${/volume "(.*?)"/.exec(text)?.[1]}`;
    const message = `${who} needs the key ${key}, which ${where} does not have`;
    return dependent("MissingKey", message, "add the key, or correct its name");
  }
  const [, type, name] = /(secret|configmap)s? "(.+?)" not found/.exec(text) ?? [];
  if (!name) return undefined;
  const resource = type === "secret" ? SECRETS : CONFIG_MAPS;
  return {
    reason: type === "secret" ? "MissingSecret" : "MissingConfigMap",
    outlook: "dependent",
    message: `${who} needs the ${resource.kind} ${name}, which is not found`,
    advice: `add it to the app, create it in namespace ${namespace}, or correct the name`,
    missing: pathOf(resource, namespace, name),
  };
}

/** One container of one pod, with the events about it. */
interface Container {
  pod: LivePod;
  spec: V1Container;
  status: V1ContainerStatus;
  /** An init container that has to end well; not a sidecar. */
  isInit: boolean;
  events: Event[];
  earlierCrashes?: number;
}

const PULL_FAILURES = /Image|RegistryUnavailable|SignatureValidationFailed/;

/** Pull errors that pass by themselves: a registry that is busy, down or slow, and the kubelet's own rate limit. */
const PASSING_PULL =
  /(?<![\w:./-])(408|429|50[0234])\b(?![\w./-])|too ?many ?requests|rate limit|QPS exceeded|unavailable|time(d )?out|deadline exceeded|context canceled|connection reset|\bEOF\b/i;
const NO_SUCH_IMAGE =
  /not ?found|(manifest|name) unknown|no match(ing manifest)? for|no such host|InvalidImageName|ErrImageNeverPull/i;
/** How a registry answers for a repository that is private, and often for one that does not exist. */
const NO_ACCESS = /access denied|unauthorized|forbidden/i;

function pullOutlook({ pod, spec }: Container, failure: string): Cause["outlook"] {
  // An image's name or URL may hold any of these words.
  const text = failure.replace(/".*?"|https?:\S+/g, "").replaceAll(spec.image ?? "", "");
  if (PASSING_PULL.test(text)) return "transient";
  // A pull secret may be filled in by a controller a moment later.
  const isRefusedForGood = NO_ACCESS.test(text) && !pod.spec?.imagePullSecrets?.length;
  return NO_SUCH_IMAGE.test(text) || isRefusedForGood ? "terminal" : "dependent";
}

function nameOf({ pod, spec, isInit }: Container): string {
  return `${isInit ? "init container" : "container"} ${spec.name} in pod ${pod.metadata.name}`;
}

function pullCause(container: Container, text: string): Cause {
  const { events, spec } = container;
  const failures = events.filter(({ message }) => message.startsWith("Failed to pull image"));
  const count = (some: Event[]): number => some.reduce((sum, event) => sum + event.count, 0);
  // The status goes on showing the last failure while a later attempt, which may be long, is under way.
  const retrying = failures.length > 0 && count(events.filter(({ reason }) => reason === "Pulling")) > count(failures);
  const failure = failures.at(-1)?.message ?? text;
  const detail = failure.replace(/^.*(failed to resolve reference|failed to pull image) ".*?": /is, "");
  const outlook = pullOutlook(container, `${container.status.state?.waiting?.reason} ${failure}`);
  const wait = "the kubelet tries again by itself; if this lasts, check the registry and its rate limit";
  return {
    reason: "ImagePull",
    outlook: retrying ? "transient" : outlook,
    message: `${nameOf(container)} cannot pull image ${spec.image}: ${detail}`,
    advice: outlook === "transient" ? wait : "check the image's name and tag; a private registry needs a pull secret",
  };
}

function startCause(container: Container, text: string): Cause {
  const who = nameOf(container);
  if (/runAsNonRoot|non-root policy/.test(text)) {
    const user = /non-numeric user \((.*?)\)/.exec(text)?.[1];
    const why = user ? `its image's user "${user}" is not a number` : "would run as root";
    const advice = "set runAsUser to a number other than 0, or use an image with a numeric non-root USER";
    return terminal("RootRefused", `${who} has runAsNonRoot, and ${why}`, advice);
  }
  const [, program, why] =
    /exec: "(.*?)": (?:stat .*?: )?(executable file not found[^:]*|no such file or directory)/.exec(text) ?? [];
  if (program) {
    const message = `${who} cannot run ${program}: ${why}`;
    return terminal("MissingProgram", message, "correct the command, or use an image that has that program");
  }
  if (/unable to set memory limit|OOM-killed/.test(text)) {
    const message = `${who} cannot start within its memory limit of ${container.spec.resources?.limits?.memory}`;
    return terminal("OutOfMemory", message, 'raise it; "m" is a thousandth of a byte, "Mi" a mebibyte');
  }
  const other = dependent(
    "CannotStart",
    `${who} cannot start: ${text}`,
    "check its command, mounts and security context",
  );
  return missingCause(text, who, container.pod.metadata.namespace) ?? other;
}

function failedProbe({ events }: Container): string | undefined {
  return events.findLast(({ reason }) => reason === "Unhealthy")?.message.trim();
}

/** Why a container's run ended. */
function exitCause(container: Container, end: V1ContainerStateTerminated, crashes: number): Cause {
  const { spec, isInit, events } = container;
  const who = nameOf(container);
  if (end.reason === "OOMKilled") {
    const limit = spec.resources?.limits?.memory;
    const message = `${who} ran out of memory${limit ? ` at its limit of ${limit}` : ""} (OOMKilled), ${times(crashes)}`;
    return dependent("OutOfMemory", message, "raise its memory limit, or have the program use less");
  }
  if (events.some(({ reason, message }) => reason === "Killing" && /failed \w+ probe/.test(message))) {
    const message = `${who} was killed for failing its probe, ${times(crashes)}: ${failedProbe(container)}`;
    return dependent("Probe", message, "check the probe's port and path, or give it longer");
  }
  const message = `${who} exited with code ${end.exitCode}, ${times(crashes)}`;
  const ended = "it has to keep running: have the program stay in the foreground, or make this a Job";
  const advice = end.exitCode === 0 ? ended : "fix what its log reports, then apply again";
  return dependent(isInit ? "InitContainerFailed" : "Crash", message, advice);
}

function crashCause(container: Container, end: V1ContainerStateTerminated): Cause {
  const { status, earlierCrashes = 0 } = container;
  const runsAgain = status.state?.running !== undefined;
  const crashes = earlierCrashes + Math.max(1, status.restartCount + (runsAgain ? 0 : 1));
  const cause = { ...exitCause(container, end, crashes), crashes };
  return runsAgain ? { ...cause, outlook: "transient", log: "previous" } : { ...cause, log: "current" };
}

/** Why a container is not ready, if there is more to it than that it is starting. */
export function containerCause(container: Container): Cause | undefined {
  const { pod, status, isInit } = container;
  const { waiting, running, terminated } = status.state ?? {};
  if (status.ready) return undefined;
  if (PULL_FAILURES.test(waiting?.reason ?? "")) return pullCause(container, waiting?.message ?? "");
  if (waiting?.reason?.endsWith("Error")) return startCause(container, waiting.message ?? waiting.reason);
  const end = terminated ?? status.lastState?.terminated;
  if (!running && (end?.reason === "StartError" || end?.reason === "ContainerCannotRun"))
    return startCause(container, end.message ?? "");
  const mayEnd = isInit || pod.spec?.restartPolicy !== "Always";
  if (end && !(end.exitCode === 0 && mayEnd)) return crashCause(container, end);
  const probe = running && failedProbe(container);
  if (!probe) return undefined;
  const advice = "unless it is only slow to start, check the probe's port and path against what the program serves";
  return { ...transient("Probe", `${nameOf(container)} is running but not ready: ${probe}`, advice), log: "current" };
}
