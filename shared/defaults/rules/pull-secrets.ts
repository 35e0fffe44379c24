import { findAccount, pullSecretsOf, unlistedSecret } from "../accounts.ts";
import type { Rule } from "../draft.ts";
import { accountOf } from "../pod.ts";

const FIELD = ["spec", "imagePullSecrets"];

/**
 * Adds the policies' pull secrets. A pod that lists any gets none from its account, so the account's are listed too.
 */
export const pullSecrets: Rule = (pod, { merged }, context) => {
  if (merged.pullSecrets.size === 0) return;
  const listed = pullSecretsOf(pod.spec);
  const account = accountOf(pod.spec);
  const brought = listed.length > 0 ? [] : pullSecretsOf(findAccount(context, account));
  const missing = [...merged.pullSecrets].filter(([name, { policy }]) => {
    if (listed.includes(name) || brought.includes(name)) return false;
    const refusal = unlistedSecret({ imagePullSecrets: [{ name }] }, account, context);
    if (refusal) pod.skip(FIELD, { reason: refusal, policy, warning: true });
    return !refusal;
  });
  if (missing.length === 0) return;
  for (const name of brought) pod.append(FIELD, { name }, { reason: `account ${account} brings it` });
  for (const [name, { policy }] of missing) pod.append(FIELD, { name }, { reason: "the policy adds it", policy });
};
