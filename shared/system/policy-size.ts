import { toJson } from "../json.ts";
import type { KubeObject } from "../kube/objects.ts";

const MIB = 2 ** 20;

/** Of all policies together, in bytes. Each replica keeps them in memory. */
export const POLICY_SIZE_LIMIT = 8 * MIB;

export function policySize({ spec }: Partial<KubeObject>): number {
  return Buffer.byteLength(toJson(spec ?? {}));
}

export function tooLargeInSum(total: number): string {
  const size = (Math.ceil((total / MIB) * 10) / 10).toFixed(1);
  return `the policies come to ${size} MiB in sum, and the webhook holds ${POLICY_SIZE_LIMIT / MIB} MiB; delete or shorten some`;
}
