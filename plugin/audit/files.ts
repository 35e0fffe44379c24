import { containersOf, items } from "../../shared/defaults/pod.ts";
import { type Path, valueAt } from "../../shared/json.ts";
import { isKind, type KubeObject } from "../../shared/kube/objects.ts";
import { WORKLOAD } from "../app/app.ts";
import type { Session } from "../app/session.ts";
import { shellWord } from "../health/likely-default.ts";
import { withoutCredentials } from "../input/credentials.ts";
import type { Document } from "../input/document.ts";
import { kustomizationIn } from "../input/kustomize.ts";
import { isPolicy } from "../input/policies.ts";
import { builtName, type InputArgs, inputFlags, readDocuments } from "../input/read.ts";
import type { Position } from "../input/source.ts";
import { type DefaultsArgs, readContexts, readPolicyFiles } from "../render/contexts.ts";
import { NAMESPACE_NAME } from "../render/namespace-context.ts";
import { isWorkload, renderApp } from "../render/render-app.ts";
import { acceptancesOf, withAcceptance } from "./acceptance.ts";
import { changesUnder } from "./changes.ts";
import { type Audit, type Audited, type AuditSubject, type Finding, idleAmong, summarize } from "./finding.ts";
import { auditSubjectOf, auditWorkload } from "./findings.ts";
import { claimUses, newVolumeRisks, startsFilled, type WhyNew } from "./new-volume.ts";
import { isResultOverlay } from "./overlays.ts";
import { unreachedRisks } from "./proof-risks.ts";

interface FileOptions extends InputArgs, Omit<DefaultsArgs, "fromCluster"> {
  namespace?: string;
  changes: boolean;
}

/** The path in the object to what a finding is about. It need not exist: the nearest part that does is used. */
function pathTo({ container, field = "" }: Finding, { path: base, template }: AuditSubject): Path {
  const keys = field.replace(/\[.*/, "").split(".").filter(Boolean);
  for (const list of ["containers", "initContainers"] as const) {
    const index = items(template.spec[list]).findIndex(({ name }) => name === container);
    if (container !== undefined && index >= 0) return [...base, "spec", list, index, ...keys];
  }
  return container === undefined && keys.length > 0 ? [...base, ...keys] : ["metadata", "name"];
}

/** What kustomize builds is in no file, so its findings point at the kustomization. */
function positionIn(document: Document, path: Path, { kustomize }: InputArgs): Position {
  const position = document.position(path);
  if (kustomize === undefined || position.file !== builtName(kustomize)) return position;
  return { file: kustomizationIn(kustomize) ?? withoutCredentials(kustomize), line: 1, column: 1 };
}

function hardenCommand(args: InputArgs, namespace: string): string {
  const words = [...inputFlags(args), ...(namespace === "default" ? [] : ["-n", namespace])];
  return `kubectl app harden ${words.map(shellWord).join(" ")}`;
}

/** A finding is placed at its field in a plain manifest, and at the name of a Workload. */
function locator(
  documents: Document[],
  args: InputArgs,
): (finding: Finding, subject: AuditSubject) => Position | undefined {
  const plain = new Map(documents.map((document) => [document.object, document]));
  const workloads = documents.filter(isWorkload);
  return (finding, subject): Position | undefined => {
    const written = plain.get(subject.object);
    if (written) return positionIn(written, pathTo(finding, subject), args);
    const name = subject.object.metadata.annotations?.[WORKLOAD];
    const workload = workloads.find(({ object }) => object.metadata.name === name);
    return workload && positionIn(workload, ["metadata", "name"], args);
  };
}

/**
 * The namespace that the results of `harden` among these objects are for, if there is just one. Files often name no
 * namespace, and in `default` those results would not apply to them.
 */
function namespaceOfResults(objects: readonly KubeObject[]): string | undefined {
  const results = objects.filter((object) => isPolicy(object) && valueAt(object, ["spec", "images"]));
  const path = ["spec", "namespaceSelector", "matchLabels", NAMESPACE_NAME];
  const [only, other] = new Set(results.flatMap((policy) => (valueAt(policy, path) as string | undefined) ?? []));
  return other === undefined ? only : undefined;
}

/** With no cluster to ask, each claim that the input would make counts as new, unless it names its data. */
function claimsMadeBy(objects: readonly KubeObject[], fallback: string): (namespace: string) => WhyNew {
  const empty = objects
    .filter((object) => isKind(object, "PersistentVolumeClaim"))
    .filter((claim) => !startsFilled(claim) && !valueAt(claim, ["spec", "volumeName"]));
  const made = new Set(empty.map(({ metadata: { namespace = fallback, name } }) => `${namespace}/${name}`));
  return (namespace): WhyNew =>
    (claim, { isTemplate }): string | undefined =>
      isTemplate || made.has(`${namespace}/${claim}`) ? "would be made wherever it is missing" : undefined;
}

/**
 * Marks the containers of a Workload whose overlay from `harden` has no proof. Once expanded, nothing shows that
 * overlay.
 */
function markUnproved({ object, template, containers }: AuditSubject, hardened: ReadonlySet<unknown>): void {
  if (!hardened.has(object.metadata.annotations?.[WORKLOAD])) return;
  const own = containersOf(template.spec).map(({ name }) => name);
  for (const container of containers) {
    if (own.includes(container.name) && container.profile !== "none") container.proof ??= { by: "none" };
  }
}

/** Judges what `-f` and `-k` name, with no cluster. Each finding says where in the input it comes from. */
export async function auditFiles(options: FileOptions, session: Session): Promise<Audit> {
  const documents = await readDocuments(options, session);
  const policyObjects = await readPolicyFiles(options.policy, session);
  const namespace = options.namespace ?? namespaceOfResults(policyObjects) ?? "default";
  const asIs = { fromCluster: false, image: [], set: [], anyName: true, allowsRepeats: true };
  const offline = { ...options, ...asIs, namespace, policy: [], policyObjects };
  const { workloads, objects } = await renderApp(documents, offline, session);
  const withoutTrial = { ...offline, policyObjects: [], profile: undefined };
  const untried = options.changes && (await readContexts({ input: objects, namespace }, withoutTrial, session));

  const [locate, harden] = [locator(documents, options), hardenCommand(options, namespace)];
  const overlays = documents.filter((document) => isWorkload(document) && isResultOverlay(document.object));
  const hardened = new Set(overlays.map(({ object }) => object.metadata.name));
  const judged: (Audited & { subject: AuditSubject })[] = [];
  for (const { written, templates } of workloads) {
    for (const at of templates) {
      const subject = { ...auditSubjectOf(written, at.context, at), harden };
      markUnproved(subject, hardened);
      const report = await auditWorkload(subject, {});
      if (untried) Object.assign(report, changesUnder(subject, untried.of(written, at)));
      judged.push({ subject, report, harden, labels: subject.template.metadata?.labels ?? {} });
    }
  }

  const all = new Set(workloads.map(({ templates }) => templates[0]?.context.policies ?? []));
  const policies = [...new Map([...all].flat().map((policy) => [policy.metadata.name, policy])).values()];
  const [idle, whyNewIn] = [idleAmong(policies, judged), claimsMadeBy(objects, namespace)];
  for (const audited of judged) {
    const { subject, report } = audited;
    const onClaims = newVolumeRisks(claimUses(subject), whyNewIn(report.namespace), harden);
    report.findings.push(...withAcceptance([...unreachedRisks(audited, idle), ...onClaims], acceptancesOf(subject)));
    for (const finding of report.findings) finding.location = locate(finding, subject);
  }
  return summarize(judged, policies);
}
