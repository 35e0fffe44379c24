import { isRecord, valueAt } from "../../shared/json.ts";
import type { Client } from "../../shared/kube/client.ts";
import { ignoring } from "../../shared/kube/errors.ts";
import type { KubeObject, Ref } from "../../shared/kube/objects.ts";
import { AUTOSCALERS, pathOf } from "../../shared/kube/resources.ts";
import { memoize } from "../../shared/memoize.ts";
import { isOwned, type Owner } from "../inventory/owner.ts";
import { owns } from "./managed-fields.ts";
import type { Target } from "./step.ts";

export const SCALABLE = ["Deployment.apps", "StatefulSet.apps", "ReplicaSet.apps", "ReplicationController"];

export function scaleKey({ kind, namespace, name }: Omit<Ref, "apiVersion">): string {
  return `${kind}/${namespace}/${name}`;
}

/** The `scaleKey`s of the workloads that these objects scale: HorizontalPodAutoscalers, and KEDA's ScaledObjects. */
export function scaledBy(objects: KubeObject[], home?: string): Set<string> {
  return new Set(
    objects.flatMap((object) => {
      const target = valueAt(object, ["spec", "scaleTargetRef"]);
      if (!isRecord(target)) return [];
      const namespace = object.metadata.namespace ?? home;
      return scaleKey({ kind: String(target.kind ?? "Deployment"), namespace, name: String(target.name) });
    }),
  );
}

export interface Autoscaling {
  /** Whether one of the app's own objects scales it. */
  inApp(ref: Ref): boolean;
  /** Whether an apply should leave its replicas alone. Autoscalers outside the app count too. */
  decides(target: Target, live: KubeObject): Promise<boolean>;
}

export function autoscalingOf(client: Client, owner: Owner, targets: Target[]): Autoscaling {
  const own = scaledBy(targets.map(({ object }) => object));
  const foreignIn = memoize(async (namespace: string | undefined) => {
    const all = (await client.list(pathOf(AUTOSCALERS, namespace)).catch(ignoring(403))) ?? [];
    return scaledBy(all.filter((autoscaler) => !isOwned(autoscaler, owner, undefined)));
  });

  return {
    inApp: (ref) => own.has(scaleKey(ref)),
    async decides({ ref, object }: Target, live: KubeObject): Promise<boolean> {
      // An autoscaler does nothing at zero replicas, so scaling to and from zero is up to the apply.
      if (valueAt(object, ["spec", "replicas"]) === 0) return false;
      if (valueAt(live, ["spec", "replicas"]) === 0 && owns(live, owner, "spec", "replicas")) return false;
      if (own.has(scaleKey(ref))) return true;
      return (await foreignIn(ref.namespace)).has(scaleKey(ref));
    },
  };
}
