import { isDeepStrictEqual } from "node:util";
import jsonPatch from "fast-json-patch";
import { expect } from "vitest";
import { applyDefaults } from "../../shared/defaults/apply-defaults.ts";
import { toPatch } from "../../shared/defaults/patch.ts";

export function frozen<T>(value: T): T {
  if (typeof value === "object" && value !== null) Object.values(Object.freeze(value)).forEach(frozen);
  return value;
}

/** A variable that a policy appends to keeps the author's text in front. */
function isAppendedTo(key, text, result): boolean {
  return key === "value" && /^(TOOLS|TOKEN|constructor)$/.test(result?.name) && result.value?.startsWith(text);
}

/** Whether all of `written` is still in `result`, with lists in their order. */
function survives(written, result): boolean {
  if (written === null || written === undefined) return true;
  if (typeof written !== "object") return written === result;
  if (!Array.isArray(written))
    return Object.entries(written).every(
      ([key, value]) => survives(value, result?.[key]) || isAppendedTo(key, value, result),
    );
  if (!Array.isArray(result)) return false;
  let at = 0;
  return written.every((item) => {
    while (at < result.length && !survives(item, result[at])) at++;
    return at++ < result.length;
  });
}

/** Less the account `default` and its pull secrets, which count as unwritten. */
function authored({ spec, ...pod }, context) {
  if ((spec.serviceAccountName || spec.serviceAccount || "default") !== "default") return { ...pod, spec };
  const inherited = context.serviceAccounts?.find(({ metadata }) => metadata.name === "default")?.imagePullSecrets;
  const imagePullSecrets = isDeepStrictEqual(spec.imagePullSecrets, inherited) ? undefined : spec.imagePullSecrets;
  return { ...pod, spec: { ...spec, serviceAccountName: undefined, serviceAccount: undefined, imagePullSecrets } };
}

export function expectAuthorWins(pod, context, kept = pod): void {
  const defaulted = applyDefaults(frozen(pod), frozen(context)).pod;
  if (!survives(authored(kept, context), defaulted)) expect.fail(`the author lost: ${JSON.stringify(defaulted)}`);
}

export function expectIdempotent(pod, context): void {
  const once = JSON.parse(JSON.stringify(applyDefaults(pod, context).pod));
  const twice = applyDefaults(once, context);
  expect(twice.decisions.filter(({ action }) => action !== "skip")).toEqual([]);
  expect(twice.pod).toEqual(once);
}

/** The decisions, carried out by someone else's JSON Patch, are the whole difference. */
export function expectAccountedFor(pod, context): void {
  const { pod: defaulted, decisions } = applyDefaults(pod, context);
  const patch = JSON.parse(JSON.stringify(toPatch(pod, decisions)));
  expect(jsonPatch.applyPatch(structuredClone(pod), patch, true, true, false).newDocument).toEqual(defaulted);
  expect(decisions.filter(({ rule, reason }) => !rule || !reason)).toEqual([]);
}
