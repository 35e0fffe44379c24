import { ApiError } from "../../shared/kube/errors.ts";
import type { KubeObject } from "../../shared/kube/objects.ts";
import { keyOf } from "../../shared/kube/objects.ts";
import { PODS, pathOf } from "../../shared/kube/resources.ts";
import { claimTemplateNames, type PodTemplate, templateOf } from "../app/templates.ts";
import type { Scope } from "./scope.ts";
import type { Refusal, Target } from "./step.ts";

const LIMIT_RANGE = /(minimum|maximum) \S+ usage per|limit to request ratio/;

function trialPod({ ref, object }: Target, { metadata, spec }: PodTemplate, stubAccount: boolean): KubeObject {
  const claims = claimTemplateNames(object);
  const volumes = [
    ...(Array.isArray(spec.volumes) ? spec.volumes : []).filter((volume) => !claims.includes(volume?.name)),
    ...claims.map((name) => ({ name, persistentVolumeClaim: { claimName: name } })),
  ];
  const account = stubAccount ? { serviceAccountName: undefined, serviceAccount: undefined } : {};
  return {
    apiVersion: "v1",
    kind: "Pod",
    metadata: {
      generateName: `${ref.name.slice(0, 40).replace(/\W+$/, "")}-trial-`,
      labels: metadata?.labels,
      annotations: metadata?.annotations,
    },
    spec: { ...spec, ...account, volumes },
  };
}

/** Only a refusal that would meet the real pods too counts: a quota frees up, and a webhook may come back. */
function lastingRefusal(
  error: ApiError,
  { ref }: Target,
  changes: (kind: string, name?: string) => boolean,
): Refusal | undefined {
  const reason = error.message.replace(/^pods? ".*?" is (forbidden|invalid): /i, "");
  if (error.reason === "Invalid") return { message: `its pods would be invalid: ${reason}` };
  if (reason.includes("violates PodSecurity") && !changes("Namespace", ref.namespace)) {
    return {
      message: `its pods would be refused: ${reason}\nchange those fields, or deploy to a namespace that allows them`,
    };
  }
  if (LIMIT_RANGE.test(reason) && !changes("LimitRange")) {
    return { message: `its pods would be refused by a LimitRange: ${reason}\nchange the resources to fit it` };
  }
  return undefined;
}

/** The API server takes a workload whose pods it will refuse. This asks about one such pod, without creating it. */
export async function tryPod(
  target: Target,
  scope: Scope,
  changes: (kind: string, name?: string) => boolean,
): Promise<Refusal | undefined> {
  const template = templateOf(target.object);
  if (!template || target.ref.kind === "Pod") return undefined;
  const { namespace } = target.ref;
  const attempt = async (stubAccount: boolean): Promise<Refusal | undefined> => {
    try {
      await scope.cluster.client.create(pathOf(PODS, namespace), trialPod(target, template, stubAccount), {
        query: { dryRun: "All" },
      });
      return undefined;
    } catch (error) {
      if (!(error instanceof ApiError)) throw error;
      if (!stubAccount && /serviceaccount ".*" not found/.test(error.message)) return attempt(true);
      return lastingRefusal(error, target, changes);
    }
  };
  const account = keyOf({
    apiVersion: "v1",
    kind: "ServiceAccount",
    namespace,
    name: template.spec.serviceAccountName ?? "",
  });
  return attempt(scope.targets.has(account) && !scope.live.has(account));
}
