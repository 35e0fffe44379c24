import { posix } from "node:path";
import type { V1ServiceAccountTokenProjection, V1Volume } from "@kubernetes/client-node";
import { groupBy } from "../../group-by.ts";
import type { Token } from "../../policy/policy.ts";
import type { Rule } from "../draft.ts";
import { isWaiter, items } from "../pod.ts";
import { ensureVolume, mount, volumeName } from "../volumes.ts";

function projection({ audience, path, expirationSeconds = 3600 }: Token): V1ServiceAccountTokenProjection {
  return { audience, expirationSeconds, path: posix.basename(path) };
}

function projects({ projected }: V1Volume, wanted: V1ServiceAccountTokenProjection[]): boolean {
  const sources = items(projected?.sources);
  return wanted.every(({ audience, path }) =>
    sources.some(({ serviceAccountToken: token }) => token?.audience === audience && token?.path === path),
  );
}

/** A token's whole directory is mounted, since the kubelet does not renew a file that is mounted alone. */
export const projectedTokens: Rule = (pod, { merged }, context) => {
  const byDirectory = groupBy(merged.tokens.values(), ({ value }) => posix.dirname(value.path));
  for (const [mountPath, tokens] of byDirectory) {
    const wanted = tokens.map(({ value }) => projection(value));
    const name = volumeName(pod, "token", (volume) => projects(volume, wanted), context);
    const sources = wanted.map((serviceAccountToken) => ({ serviceAccountToken }));
    const reason = `the policy projects a token for ${tokens.map(({ value }) => value.audience).join(" and ")}`;
    const why = { reason, policy: tokens[0]?.policy };
    for (const container of pod.containers) {
      if (isWaiter(container.node) || !container.takesDefaults) continue;
      if (!mount(container, { name, mountPath, readOnly: true }, why, true)) continue;
      ensureVolume(pod, { name, projected: { sources } }, why);
      for (const { value, policy } of tokens)
        if (value.env) container.fillEnv(value.env, value.path, { reason, policy });
    }
  }
};
