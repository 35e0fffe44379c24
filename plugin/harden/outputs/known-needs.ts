import type { V1Container } from "@kubernetes/client-node";
import { policiesFor } from "../../../shared/defaults/settings.ts";
import { repositoryOf } from "../../../shared/policy/image-pattern.ts";
import type { ImageNeeds, Needs } from "../../../shared/policy/needs.ts";
import type { Policy } from "../../../shared/policy/policy.ts";
import type { Subject } from "../subject.ts";
import { inOrder, isEntryFor } from "./entries.ts";
import { earlierPolicy } from "./policy-name.ts";
import { selectsAnyVersion } from "./selector.ts";

interface KnownNeeds {
  needs: Needs;
  policy: string;
  /** Whether the entry is this workload's. If not, it is of the same image and container elsewhere. */
  applies: boolean;
}

/** The entries that a search for this container's needs may start from, best first. */
export function knownNeeds(
  subject: Pick<Subject, "object" | "template" | "context">,
  container: V1Container,
  policies: readonly Policy[],
): KnownNeeds[] {
  const { object, template, context } = subject;
  const own = earlierPolicy(subject, context.namespace?.metadata?.name ?? "", policies, []);
  const selecting = policiesFor(template, { ...context, policies });
  const isOfRepository = (entry: ImageNeeds): boolean =>
    isEntryFor({ ...entry, match: repositoryOf(entry.match) }, container);

  const known = [...new Set([...(own ? [own] : []), ...selecting, ...policies])].flatMap((policy) => {
    const { images = [], podSelector } = policy.spec;
    const exact = images.find((entry) => isEntryFor(entry, container));
    const entry = exact ?? images.find(isOfRepository);
    const hasLabels = selectsAnyVersion(podSelector, subject);
    // An entry that names no container may be for quite another use of the image.
    if (!entry || (entry.container === undefined && !hasLabels)) return [];
    const applies = exact !== undefined && (policy === own || selecting.includes(policy));
    const isNamesake = policy.metadata.name.endsWith(`.${object.metadata.name}`);
    const likeness = 4 * Number(entry.proof?.image === container.image) + 2 * Number(isNamesake) + Number(hasLabels);
    return { needs: inOrder(entry), policy: policy.metadata.name, applies, rank: applies ? 8 : likeness };
  });
  return known.sort((a, b) => b.rank - a.rank).map(({ rank: _rank, ...entry }) => entry);
}
