import { isTrusted, isValidAt, toPem } from "../../shared/pki/read.ts";
import { whyUnusable } from "../../shared/system/tls-secret.ts";
import { HANDOVER, isServed, type RotationSettings, type RotationState, type RotationStep } from "./step.ts";

/** A supplied chain is not cross-signed, so API servers get this long to learn of its CA before it is served. */
const SETTLE = 2000;

/** The next step with a Secret that someone else manages. It is only ever read. */
export function nextSuppliedStep(state: RotationState, { host }: RotationSettings, now: number): RotationStep {
  const { stored, served, caBundle, trustedSince = now } = state;
  const problem = whyUnusable(stored, host, now);
  const wanted = problem ? served : stored;
  if (!wanted) return { action: "wait", until: Infinity, problem };

  // If `ca.crt` does not verify the chain, trust the chain's last certificate.
  const hasAuthority = isTrusted(wanted.chain, wanted.bundle, now);
  const anchors = hasAuthority ? wanted.bundle : wanted.chain.slice(-1);
  if (caBundle && !isTrusted(wanted.chain, caBundle, now) && isTrusted(wanted.chain, anchors, now)) {
    const others = caBundle.filter((other) => isValidAt(other, now) && !anchors.some(({ pem }) => pem === other.pem));
    return { action: "publish", caBundle: [...anchors, ...others] };
  }
  if (problem) return { action: "wait", until: Infinity, problem };

  if (!isServed(state)) {
    const canWait = served && caBundle && isTrusted(served.chain, caBundle, now + SETTLE);
    return canWait && now < trustedSince + SETTLE
      ? { action: "wait", until: trustedSince + SETTLE }
      : { action: "serve" };
  }
  if (!caBundle || !hasAuthority || toPem(caBundle) === toPem(anchors)) return { action: "wait", until: Infinity };
  const until = trustedSince + HANDOVER;
  return now < until ? { action: "wait", until } : { action: "publish", caBundle: anchors };
}
