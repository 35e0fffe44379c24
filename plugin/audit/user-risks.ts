import type { V1Container, V1PodSpec, V1Volume } from "@kubernetes/client-node";
import type { Decision } from "../../shared/defaults/decision.ts";
import { describeVolume } from "../../shared/defaults/describe-volume.ts";
import { containersOf, isSet, items } from "../../shared/defaults/pod.ts";
import { policiesFor } from "../../shared/defaults/settings.ts";
import { findVolume } from "../../shared/defaults/volumes.ts";
import { mergePolicies } from "../../shared/policy/merge.ts";
import type { Needs } from "../../shared/policy/needs.ts";
import { type AuditSubject, type Finding, riskIn } from "./finding.ts";

interface Files {
  items?: { mode?: number }[];
}

const DEFAULT_MODE = 0o644;
const OTHERS_READ = 0o004;

/** The kubelet writes these files as root. A token is the exception: it goes to the pod's user. */
function rootOnlyMode({ secret, configMap, downwardAPI, projected }: V1Volume): number | undefined {
  const source = secret ?? configMap ?? downwardAPI ?? projected;
  const groups: (Files | undefined)[] = projected
    ? items(projected.sources).map((part) => part.secret ?? part.configMap ?? part.downwardAPI)
    : [source as Files | undefined];
  // A source that lists no items has a file for each key, all of the default mode.
  const filesOf = (group: Files): readonly { mode?: number }[] =>
    items(group.items).length > 0 ? items(group.items) : [{}];
  return groups
    .flatMap((group) => (group ? filesOf(group) : []))
    .map(({ mode }) => mode ?? source?.defaultMode ?? DEFAULT_MODE)
    .find((mode) => (Number(mode) & OTHERS_READ) === 0);
}

function rootOnlyFiles({ volumeMounts }: V1Container, spec: V1PodSpec, id: unknown): string[] {
  return items(volumeMounts).flatMap(({ name, mountPath }) => {
    const volume = findVolume(spec, name);
    if (volume?.hostPath)
      return `volume ${describeVolume(spec, name)} is the node's ${volume.hostPath.path}, which may be closed to UID ${id}`;
    const mode = volume && !isSet(spec.securityContext?.fsGroup) ? rootOnlyMode(volume) : undefined;
    if (mode === undefined) return [];
    return `volume ${describeVolume(spec, name)} has files of mode 0${mode.toString(8)} at ${mountPath}, which only root can read; set fsGroup: ${id}`;
  });
}

function* risksOf(container: V1Container, { template, defaulted, context, harden }: AuditSubject): Generator<Finding> {
  const decisions = defaulted.decisions.filter((decision) => decision.container === container.name);
  const decisionOn = (field: string): Decision | undefined => decisions.find(({ path }) => path.at(-1) === field);
  const isGiven = (...needs: (keyof Needs)[]): boolean =>
    decisions.some(({ action, need }) => action === "add" && need && needs.includes(need));
  const risk = (rule: string, reason: string): Finding => riskIn(container.name, rule, reason);
  const ofImage = (rule: string, text: string): Finding =>
    risk(rule, `image ${container.image} ${text}; find out with: ${harden}`);
  const [user, nonRoot] = [decisionOn("runAsUser"), decisionOn("runAsNonRoot")];
  const dropsAll = decisions.some(({ rule, value }) => rule === "capabilities" && value === "ALL");
  if (user?.action === "add") {
    const isChosen = isGiven("runAsUser") || mergePolicies(policiesFor(template, context)).runAsUser !== undefined;
    const port = items(container.ports).find(({ containerPort }) => containerPort < 1024)?.containerPort;
    const hint = port ? ` (it listens on port ${port})` : "";
    if (!isChosen) yield ofImage("may-need-root", `will run as UID ${user.value} and may need root${hint}`);
    const files = user.value === 0 ? [] : rootOnlyFiles(container, defaulted.pod.spec, user.value);
    for (const reason of files) yield risk("root-only-file", reason);
  } else if (user?.warning) {
    if (!user.need) yield risk("claim-owner", user.reason);
  } else if (user?.policy && !user.need && nonRoot?.action === "add") {
    yield ofImage("may-need-root", "will not start if its user is root or a name");
  } else if (nonRoot?.action === "skip" && dropsAll && !isGiven("capabilities")) {
    yield ofImage("may-need-root", "keeps only the capabilities that it adds, and may need others");
  }
  if (decisionOn("readOnlyRootFilesystem")?.action === "add" && !isGiven("writable", "writableCopy")) {
    yield ofImage("read-only-root", "may write outside /tmp and its volumes");
  }
}

/**
 * The risks of `restricted` and `hardened` that no stated need covers, judged by the spec alone: no image is pulled.
 */
export function userRisks(subject: AuditSubject): Finding[] {
  // A container that has been tried is judged by its proof.
  const tried = subject.containers.filter(({ proof }) => proof).map(({ name }) => name);
  return containersOf(subject.defaulted.pod.spec)
    .filter(({ name }) => !tried.includes(name))
    .flatMap((container) => [...risksOf(container, subject)]);
}
