import type { V1Container } from "@kubernetes/client-node";
import { needsInForce } from "../../shared/defaults/needs-in-force.ts";
import { containersOf } from "../../shared/defaults/pod.ts";
import type { Needs } from "../../shared/policy/needs.ts";
import type { Policy } from "../../shared/policy/policy.ts";
import { newVolumesOf } from "./claims.ts";
import { type LiveNamespace, mergeFindings, readDenials, runningPods } from "./live.ts";
import { knownNeeds } from "./outputs/known-needs.ts";
import { type ProofInputs, subjectOfProof } from "./proof.ts";
import { deniedDirectories } from "./search/directories.ts";
import { isInside } from "./search/need.ts";
import { type Subject, testOf } from "./subject.ts";
import { digestsIn } from "./trials/pod-status.ts";

// Finds the earlier result that a search starts from, and tells whether it still holds, so that no trial is needed.

interface Earlier {
  needs: Needs;
  keepsToken?: boolean;
}

/**
 * The container's earlier results, the best first. They come from `--policy`, the cluster's policies, the needs
 * annotation and an earlier patch.
 */
function earlierResults(container: V1Container, subject: Subject, given: readonly Policy[]): Earlier[] {
  const { template, context, inForce } = subject;
  const keepsToken = (name?: string): boolean | undefined =>
    [...given, ...(context.policies ?? [])].find(({ metadata }) => metadata.name === name)?.spec.serviceAccount
      ?.automountToken;
  const fromFiles = knownNeeds(subject, container, given).map((it) => ({ ...it, keepsToken: keepsToken(it.policy) }));
  const stated = needsInForce(template, container.name, context);
  const own = inForce.get(container.name);
  return [
    ...fromFiles.filter(({ applies }) => applies),
    // The needs that the workload runs on today come before an entry that was made for another workload.
    ...(own ? [{ needs: own.proof ? own : { ...stated.needs, proof: undefined, ...own } }] : []),
    ...(stated.isStated ? [{ needs: stated.needs, keepsToken: keepsToken(stated.sources[0]) }] : []),
    ...fromFiles.filter(({ applies }) => !applies),
  ];
}

async function isProvedAsItIs(
  { proof }: Needs,
  container: V1Container,
  subject: Subject,
  setting: ProofInputs,
  live: LiveNamespace,
): Promise<boolean> {
  const test = testOf(subject, container.name);
  // A container that has a test but was not proved by it, perhaps because a read was cut short, is tried again.
  if (!proof || proof.image !== container.image || (test !== undefined && proof.by !== test)) return false;
  const pods = runningPods(subject, live.objects).filter(({ spec }) =>
    (spec ? containersOf(spec) : []).some(({ name, image }) => name === container.name && image === container.image),
  );
  const digests = pods.flatMap((pod) => digestsIn(pod).get(container.name) ?? []);
  if (proof.digest && digests.length > 0 && !digests.includes(proof.digest)) return false;
  if (proof.newVolume === "untried" && newVolumesOf(subject, live.objects).length > 0) return false;
  const { spec, check } = await subjectOfProof(container, proof.digest, subject, setting);
  return spec === proof.spec && check === proof.check;
}

/** Whether a live pod has logged a "read-only file system" error for a path that these needs do not make writable. */
async function isContradicted(
  needs: Needs,
  container: V1Container,
  subject: Subject,
  live: LiveNamespace,
): Promise<boolean> {
  if (needs.profile !== "hardened") return false;
  const { denials } = mergeFindings(
    await Promise.all(runningPods(subject, live.objects).map((pod) => readDenials(container, pod, live))),
  );
  const open = [
    ...(needs.writable ?? []),
    ...(needs.writableCopy ?? []),
    ...(container.volumeMounts ?? []).map((it) => it.mountPath),
  ];
  const places = denials
    .filter(({ type, paths }) => type === "read-only" && paths.some((path) => path.startsWith("/")))
    .map((denial) =>
      deniedDirectories(denial, { directories: new Map(), workingDirectory: container.workingDir ?? "/" }),
    );
  const isOpen = (place: string): boolean => open.some((path) => isInside(place, path) || isInside(path, place));
  return places.some((each) => each.length > 0 && !each.some(isOpen));
}

export interface Start {
  /** The subject, with the needs that its search starts from. */
  subject: Subject;
  /** Whether each container's image, spec and check are those of its proof. Then those needs are the result. */
  isUnchanged: boolean;
  keepsToken: boolean;
}

/** `given` is the policies of `--policy`. */
export async function readStart(
  subject: Subject,
  given: readonly Policy[],
  setting: ProofInputs,
  live: LiveNamespace,
): Promise<Start> {
  const starts = containersOf(subject.template.spec).map(async (container) => {
    const all = earlierResults(container, subject, given);
    for (const earlier of all) {
      if (!(await isProvedAsItIs(earlier.needs, container, subject, setting, live))) continue;
      return { container, earlier, isProved: !(await isContradicted(earlier.needs, container, subject, live)) };
    }
    return { container, earlier: all[0], isProved: false };
  });
  const all = await Promise.all(starts);
  const inForce = new Map(
    all.flatMap(({ container, earlier }) => (earlier ? [[container.name, earlier.needs] as const] : [])),
  );
  return {
    subject: { ...subject, inForce },
    isUnchanged: all.every(({ isProved }) => isProved),
    keepsToken: all.some(({ earlier }) => earlier?.keepsToken),
  };
}
