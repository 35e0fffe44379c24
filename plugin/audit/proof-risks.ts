import type { Labels } from "../../shared/kube/objects.ts";
import { imageMatcher, repositoryOf } from "../../shared/policy/image-pattern.ts";
import type { Policy } from "../../shared/policy/policy.ts";
import { NAMESPACE_NAME } from "../render/namespace-context.ts";
import type { ContainerReport } from "./containers.ts";
import { type Audited, type AuditSubject, type Finding, riskIn } from "./finding.ts";
import type { SeenPod } from "./pods.ts";

function digestIn(reference: string | undefined): string | undefined {
  return reference?.match(/\bsha(256|512):[0-9a-f]+$/)?.[0];
}

/** Whether the proof is for this image. If both have a digest, that decides, since a runtime then ignores the tag. */
function isImageProved(
  image: string,
  { image: tried = image, digest }: NonNullable<ContainerReport["proof"]>,
): boolean {
  if (image === tried) return true;
  if (digestIn(image)) return digestIn(image) === (digestIn(tried) ?? digestIn(digest));
  const [tagged = ""] = tried.split("@");
  if (repositoryOf(tagged) === tagged && digestIn(tried)) return false;
  // Docker Hub's images have several names.
  const tagOf = (reference: string): string => reference.slice(repositoryOf(reference).length) || ":latest";
  const isSame = (a: string, b: string): boolean => imageMatcher(a)(repositoryOf(b) + tagOf(b));
  return isSame(image, tagged) || isSame(tagged, image);
}

/**
 * The risks for containers whose result from `harden` has no proof, is for another image, or is not applied in full.
 */
export function proofRisks({ containers, defaulted, harden }: AuditSubject): Finding[] {
  return containers.flatMap(({ name, image = "", proof }) => {
    if (!proof) return [];
    const risks: Finding[] = [];
    const withheld = defaulted.decisions.find(({ container, need, warning }) => container === name && need && warning);
    if (withheld) risks.push(riskIn(name, "unproved", `it does not get all that it needs: ${withheld.reason}`));
    else if (proof.by === "none") {
      const how = proof.image ? "it was only started under its needs" : "its needs hold no proof";
      risks.push(riskIn(name, "unproved", `${how}; prove them with a check of its job: ${harden} --checks FILE`));
    }
    if (!isImageProved(image, proof)) {
      const reason = `it runs ${image}, but its needs were found on ${proof.image}; try them with: ${harden} --policy FILE`;
      risks.push(riskIn(name, "unproved-image", reason));
    }
    return risks;
  });
}

/** The tag is the one that was proved, but the registry has since given it to another image. */
export function movedTagRisks({ report, harden }: Audited, pods: readonly SeenPod[]): Finding[] {
  return report.containers.flatMap(({ name, image = "", proof }) => {
    const proved = digestIn(proof?.digest);
    if (!proof || !proved || digestIn(image) || !isImageProved(image, proof)) return [];
    const running = pods.flatMap((pod) => pod.containers.filter((each) => each.name === name && each.image === image));
    const other = running.map(({ imageID }) => digestIn(imageID)).find((digest) => digest && digest !== proved);
    if (!other) return [];
    const reason = `a pod runs ${image} at ${other}, but its needs were found on ${proved}; try them with: ${harden}`;
    return riskIn(name, "unproved-image", reason);
  });
}

function sharesLabel({ spec }: Policy, labels: Labels): boolean {
  return Object.entries(spec.podSelector?.matchLabels ?? {}).some(([key, value]) => labels[key] === value);
}

/**
 * A risk for each container that an `idle` policy has needs for but does not select. The audit would otherwise pass it.
 */
export function unreachedRisks({ report, labels, harden }: Audited, idle: readonly Policy[]): Finding[] {
  if (idle.length === 0) return [];
  return report.containers.flatMap(({ name, image, proof }) => {
    const matches = imageMatcher(image);
    const holdsNeeds = (policy: Policy): boolean =>
      (policy.spec.images ?? []).some(
        ({ match, container, profile }) =>
          profile && matches(match) && (container === undefined ? sharesLabel(policy, labels) : container === name),
      );
    const policy = proof ? undefined : idle.find(holdsNeeds);
    if (!policy) return [];
    const home = policy.spec.namespaceSelector?.matchLabels?.[NAMESPACE_NAME] ?? report.namespace;
    const why =
      home === report.namespace ? "selects other labels" : `is for namespace ${home}, not ${report.namespace}`;
    const reason = `it gets none of its needs, since policy ${policy.metadata.name} ${why}; get a policy for it with: ${harden} --policy FILE`;
    return { ...riskIn(name, "unproved", reason), policy: policy.metadata.name };
  });
}
