import type { Client } from "../../shared/kube/client.ts";
import { ignoring } from "../../shared/kube/errors.ts";
import type { KubeObject } from "../../shared/kube/objects.ts";
import { POLICIES, pathOf } from "../../shared/kube/resources.ts";
import { policyCrd } from "../../shared/policy/crd.ts";
import { whatCrdDrops } from "../../shared/policy/dropped-fields.ts";
import { POLICY_SIZE_LIMIT, policySize, tooLargeInSum } from "../../shared/system/policy-size.ts";
import { Failure } from "../app/errors.ts";

/** Without the CRD, `undefined`. */
export function readPolicies(client: Client): Promise<KubeObject[] | undefined> {
  return client.list(pathOf(POLICIES)).catch(ignoring(404));
}

/** Refuses an install under which a stored policy would lose a field, or would be skipped for lack of room. */
export async function checkStoredPolicies(client: Client): Promise<void> {
  const policies = (await readPolicies(client)) ?? [];
  const loss = whatCrdDrops(policyCrd(), policies);
  if (loss) throw new Failure(loss);
  const total = policies.reduce((sum, policy) => sum + policySize(policy), 0);
  if (total > POLICY_SIZE_LIMIT) throw new Failure(tooLargeInSum(total));
}
