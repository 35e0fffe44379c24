import type { ApiError } from "../../shared/kube/errors.ts";
import { parseRejection } from "../../shared/kube/messages.ts";
import { type KubeObject, keyOf } from "../../shared/kube/objects.ts";
import { PODS, pathOf, SERVICE_ACCOUNTS } from "../../shared/kube/resources.ts";
import { oneOffPodSpec } from "../app/one-off-pod.ts";
import { type PodTemplate, templateOf } from "../app/templates.ts";
import { AS_DRY_RUN, apiErrorOf } from "./dry-run.ts";
import type { PlanContext, Refusal, Target } from "./step.ts";

type PodOwner = Pick<Target, "ref" | "object">;

function podOf({ ref, object }: PodOwner, { metadata, spec }: PodTemplate, withoutAccount: boolean): KubeObject {
  const account = withoutAccount ? { serviceAccountName: undefined, serviceAccount: undefined } : {};
  return {
    apiVersion: "v1",
    kind: "Pod",
    metadata: {
      generateName: `${ref.name.slice(0, 40).replace(/\W+$/, "")}-dry-run-`,
      labels: metadata?.labels,
      annotations: metadata?.annotations,
    },
    spec: oneOffPodSpec({ ...spec, ...account }, { workload: object }),
  };
}

/** Only a refusal that the real pods would meet too counts: a quota frees up, and a webhook may come back. */
function permanentRefusal(error: ApiError, { ref }: PodOwner, { changingRules }: PlanContext): Refusal | undefined {
  const { type, detail } = parseRejection(error.message);
  // A policy may refuse this pod only because no controller made it.
  if (type === "policy-denied" || type === "webhook-denied") return undefined;
  if (error.reason === "Invalid") return { message: `its pods would be invalid: ${detail}` };
  const changesNamespace = changingRules.some(({ kind, name }) => kind === "Namespace" && name === ref.namespace);
  if (type === "pod-security" && !changesNamespace) {
    const fix = "change those fields, or deploy to a namespace that allows them";
    return { message: `its pods would be refused: ${detail}\n${fix}` };
  }
  if (type === "limit-range" && !changingRules.some(({ kind }) => kind === "LimitRange")) {
    return { message: `its pods would be refused by a LimitRange: ${detail}\nchange the resources to fit it` };
  }
  return undefined;
}

/** The API server accepts a workload whose pods it will refuse. This asks about one such pod, without creating it. */
export async function dryRunPod(target: PodOwner, context: PlanContext): Promise<Refusal | undefined> {
  const template = templateOf(target.object);
  if (!template || target.ref.kind === "Pod") return undefined;
  const { namespace } = target.ref;
  const { client } = context.cluster;
  const attempt = (withoutAccount: boolean): Promise<ApiError | undefined> =>
    apiErrorOf(client.create(pathOf(PODS, namespace), podOf(target, template, withoutAccount), AS_DRY_RUN));

  const account = keyOf({ ...SERVICE_ACCOUNTS, namespace, name: template.spec.serviceAccountName ?? "" });
  const isAccountNew = context.targets.has(account) && !context.live.has(account);
  let error = await attempt(isAccountNew);
  if (error && !isAccountNew && parseRejection(error.message).type === "missing-account") error = await attempt(true);
  return error && permanentRefusal(error, target, context);
}
