import { APP_INIT } from "../../policy/policy.ts";
import type { Rule } from "../draft.ts";
import { inject, refuseInjection } from "../inject.ts";
import { isNativeProxy, lateIstioProxyUid } from "../meshes.ts";
import { annotationOf, isSidecar, isWaiter, items, literally, type Pod, WAIT_FOR } from "../pod.ts";

const IMAGE = "busybox:1.37.0";

// Busyboxes differ: some have no `nc -z` or `-e`, in some `nc` waits for ever on a server that does not hang up, and in
// some `wget -T` crashes. As process 1, the shell hears SIGTERM only through a trap.
// Only wget can say why a URL fails, so its errors are logged. No braces follow a dollar: Flux would substitute them.
const SCRIPT = `trap 'exit 143' TERM
up() {
  case $1 in
    http://*|https://*) timeout 5 wget -q -O /dev/null "$1" 2>&3 ;;
    *) port=$(echo "$1" | sed 's/.*://'); host=$(echo "$1" | sed 's/:[^:]*$//; s/[][]//g')
       timeout 3 nc -w 1 "$host" "$port" </dev/null || timeout 3 nc -w 1 "$host" "$port" -e true ;;
  esac 3>&2 >/dev/null 2>&1
}
deadline=$(($(date +%s) + 300))
for target; do
  echo "waiting for $target"
  until up "$target"; do
    [ "$(date +%s)" -lt "$deadline" ] || { echo "$target is still down after 5 minutes"; exit 1; }
    sleep 1
  done
done
`;

const HOST_PORT = /^(?:\w[\w.-]*|\[[\da-fA-F:.]+\]):(\d{1,5})$/;

/** HOST:PORT, or an HTTP or HTTPS URL. */
export function isWaitTarget(target: string): boolean {
  if (/^https?:\/\/[^\s,\p{Cc}]+$/u.test(target)) return URL.canParse(target);
  const port = Number(HOST_PORT.exec(target)?.[1]);
  return port >= 1 && port <= 65535;
}

/** What the pod's annotation lists, with commas or white space between. */
export function waitTargetsOf(pod: Pick<Pod, "metadata">): string[] {
  return annotationOf(pod, WAIT_FOR)?.match(/[^\s,]+/g) ?? [];
}

/** Holds the pod until what it depends on answers. Leading sidecars and a mesh's proxy start first: it may need them. */
export const waitFor: Rule = (pod, { merged }, context) => {
  const targets = waitTargetsOf(pod.node);
  if (targets.length === 0) return;
  const present = items(pod.spec.initContainers);
  if (present.some(isWaiter)) return;
  const why = { reason: `the pod asks for it with ${WAIT_FOR}`, policy: merged.waitImage?.policy };
  const bad = targets.find((target) => !isWaitTarget(target));
  if (bad) {
    const cause = `${JSON.stringify(bad.slice(0, 64))} in ${WAIT_FOR} is neither HOST:PORT nor an http(s) URL`;
    return refuseInjection(pod, APP_INIT, cause, why);
  }
  const proxyUid = lateIstioProxyUid(pod.node, context);
  const container = {
    name: APP_INIT,
    image: merged.waitImage?.value ?? IMAGE,
    command: ["sh", "-c", SCRIPT, APP_INIT],
    args: literally(targets),
    terminationMessagePolicy: "FallbackToLogsOnError",
    securityContext: { readOnlyRootFilesystem: true, ...(proxyUid !== undefined && { runAsUser: proxyUid }) },
  };
  const proxy = present.findLastIndex(isNativeProxy);
  const firstOrdinary = present.findIndex((other, at) => at > proxy && !isSidecar(other));
  const index = firstOrdinary < 0 ? present.length : firstOrdinary;
  inject(pod, { container, index, size: { cpu: "50m", memory: "32Mi" }, why }, context);
};
