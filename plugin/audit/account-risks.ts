import { accountsNeeded, findAccount, pullSecretsOf } from "../../shared/defaults/accounts.ts";
import type { Defaulted } from "../../shared/defaults/apply-defaults.ts";
import type { Context } from "../../shared/defaults/context.ts";
import { accountOf, type Pod } from "../../shared/defaults/pod.ts";
import type { Finding } from "./finding.ts";
import type { Lookups } from "./lookups.ts";

function listed(names: string[]): string {
  return names.length > 3 ? `${names.slice(0, 3).join(", ")} and ${names.length - 3} more` : names.join(", ");
}

/** What can go wrong under any profile. */
export async function accountRisks(
  before: Pod,
  { pod, decisions }: Defaulted<Pod>,
  context: Context,
  lookups: Lookups,
): Promise<Finding[]> {
  const namespace = context.namespace?.metadata?.name ?? "";
  const risks: Finding[] = [];
  const name = accountOf(pod.spec);
  const account = findAccount(context, name);

  const hadToken =
    before.spec.automountServiceAccountToken ?? findAccount(context, "default")?.automountServiceAccountToken ?? true;
  const loss = decisions.find(({ rule, action }) => action === "add" && (rule === "api-token" || rule === "account"));
  const bindings = loss && hadToken ? await lookups.bindingsOfDefault(namespace) : [];
  if (bindings.length > 0) {
    const [what, mend] =
      name === "default"
        ? ["its API token is withheld", "give it an account of its own, or set automountServiceAccountToken: true"]
        : [`it moves to account ${name}`, `bind ${name} to the same roles`];
    const reason = `${what}, but the account default has roles through ${listed(bindings)}; if it calls the API, ${mend}`;
    risks.push({ type: "risk", rule: "token-in-use", reason, policy: loss?.policy });
  }

  const unmoved = decisions.find(({ rule, warning }) => rule === "account" && warning);
  const isMissing = (target: string): boolean => !findAccount(context, target);
  if (unmoved && accountsNeeded(before, context).slice(1).some(isMissing))
    risks.push({ type: "risk", rule: "missing-account", reason: unmoved.reason, policy: unmoved.policy });
  if (!account && name !== "default") {
    risks.push({
      type: "risk",
      rule: "missing-account",
      reason: `service account ${name} does not exist, so its pods are refused`,
    });
  }

  const own = pullSecretsOf(pod.spec);
  for (const secret of new Set(own.length > 0 ? own : pullSecretsOf(account))) {
    if (!secret || !(await lookups.lacksSecret(namespace, secret))) continue;
    const reason = `pull secret ${secret} does not exist in this namespace, so images that need it cannot be pulled`;
    risks.push({ type: "risk", rule: "missing-pull-secret", reason });
  }
  return risks;
}
