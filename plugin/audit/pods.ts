import type { V1Pod } from "@kubernetes/client-node";
import { containersOf, items } from "../../shared/defaults/pod.ts";
import { groupBy } from "../../shared/group-by.ts";
import { holds } from "../../shared/kube/conditions.ts";
import { isKind, type KubeObject, type Typed } from "../../shared/kube/objects.ts";
import type { Restriction } from "../app/restrictions.ts";
import { mountedClaims } from "../app/templates.ts";
import type { Contexts } from "../render/contexts.ts";
import { restrictionsOn } from "./restrictions.ts";
import { type Drift, driftOf } from "./state.ts";
import { controllerOf, hasEnded, isMadeByWorkload } from "./workloads.ts";

/** What the audit keeps of a pod that has not ended. */
export interface SeenPod {
  name: string;
  uid?: string;
  drift?: Drift;
  /** Those that have started. */
  containers: { name: string; image?: string; imageID: string; restrictions: Restriction[]; mounts: string[] }[];
}

function startedIn({ spec = { containers: [] }, status }: Typed<V1Pod>): SeenPod["containers"] {
  const statuses = [...items(status?.initContainerStatuses), ...items(status?.containerStatuses)];
  return statuses.flatMap(({ name, imageID, state, lastState }) => {
    const container = containersOf(spec).find((each) => each.name === name);
    if (!container || !(state?.running ?? state?.terminated ?? lastState?.terminated)) return [];
    const mounts = items(container.volumeMounts).map(({ mountPath }) => mountPath);
    return { name, image: container.image, imageID, restrictions: restrictionsOn(container, spec), mounts };
  });
}

/** Collects pods by the workload at the top of their owners, in whichever order the objects come. */
export class SeenPods {
  private readonly owners = new Map<string | undefined, string | undefined>();
  private readonly found: SeenPod[] = [];
  private readonly workingClaims = new Set<string>();

  add(object: KubeObject, contexts: Contexts): void {
    const { name = "", namespace, uid, deletionTimestamp } = object.metadata;
    if (isMadeByWorkload(object)) this.owners.set(uid, controllerOf(object)?.uid);
    if (!isKind(object, "Pod")) return;
    const pod = object as Typed<V1Pod>;
    if (holds(pod, "Ready") || pod.status?.phase === "Succeeded") {
      for (const claim of mountedClaims(pod)) this.workingClaims.add(`${namespace}/${claim}`);
    }
    if (deletionTimestamp || hasEnded(pod)) return;
    this.found.push({ name, uid, drift: driftOf(pod, contexts.of(pod)), containers: startedIn(pod) });
  }

  /** Whether a pod is ready on this claim, or has run to its end on it. */
  workOn(namespace: string, claim: string): boolean {
    return this.workingClaims.has(`${namespace}/${claim}`);
  }

  /** The UID at the top of a chain of owners. Owners may form a cycle, so the number of steps is limited. */
  private topOwnerOf(uid: string | undefined, steps = 4): string | undefined {
    return steps > 0 && this.owners.has(uid) ? this.topOwnerOf(this.owners.get(uid), steps - 1) : uid;
  }

  byWorkload(): Map<string, SeenPod[]> {
    return groupBy(this.found, ({ uid }) => this.topOwnerOf(uid) ?? "");
  }
}
