import type { V1Container } from "@kubernetes/client-node";
import { type Context, LINKERD_INJECT } from "./context.ts";
import { uidRangeOf } from "./openshift.ts";
import { annotationOf, containersOf, isSidecar, items, type Pod } from "./pod.ts";

// What the injectors of other projects will do to a pod. Each may run before the defaults or after them, so both the
// container that it adds and the label or annotation that asks for it count.

export const ISTIO_PROXY = "istio-proxy";
const ISTIO_UID = 1337;
const PROXIES = [ISTIO_PROXY, "linkerd-proxy", "kuma-sidecar", "consul-dataplane"];
const KUMA_INJECT = "kuma.io/sidecar-injection";
const YES = /^(1|t|true|y|yes|enabled|ingress)$/i;

/** Istio merges such a container into the proxy that it injects, so anything set on it would override Istio's own. */
export function isIstioPlaceholder({ name, image }: V1Container): boolean {
  return name === ISTIO_PROXY && image === "auto";
}

/** A mesh's proxy that starts among the init containers, and gives those after it a network. */
export function isNativeProxy(container: V1Container): boolean {
  return isSidecar(container) && PROXIES.includes(container.name);
}

function asksForIstio(pod: Pod, { namespace }: Context): boolean {
  const [own, ofNamespace] = [pod.metadata?.labels, namespace?.metadata?.labels];
  const asked = own?.["sidecar.istio.io/inject"] ?? annotationOf(pod, "sidecar.istio.io/inject");
  if (pod.spec.hostNetwork || asked === "false" || ofNamespace?.["istio-injection"] === "disabled") return false;
  if (asked === "true" || ofNamespace?.["istio-injection"] === "enabled") return true;
  return (own?.["istio.io/rev"] ?? ofNamespace?.["istio.io/rev"]) !== undefined;
}

/**
 * The UID of Istio's proxy, if that starts only after the init containers. Istio's CNI redirects the traffic of every
 * other UID from the start, to a proxy that is not there yet.
 */
export function lateIstioProxyUid(pod: Pod, context: Context): number | undefined {
  if (items(pod.spec.initContainers).some(isNativeProxy)) return undefined;
  if (annotationOf(pod, "sidecar.istio.io/nativeSidecar") === "true") return undefined;
  const proxy = items(pod.spec.containers).find(({ name }) => name === ISTIO_PROXY);
  if (!proxy && !asksForIstio(pod, context)) return undefined;
  // A proxy that runs as root is recognised by its GID instead.
  return proxy?.securityContext?.runAsUser || (uidRangeOf(context)?.last ?? ISTIO_UID);
}

/** The sidecar that will log in with the token of the pod's account, if there is one. */
export function tokenReader(pod: Pod, context: Context): string | undefined {
  const { labels, annotations } = context.namespace?.metadata ?? {};
  const readers: [name: string, container: string, asked: string | undefined][] = [
    ["the Vault agent", "vault-agent", annotationOf(pod, "vault.hashicorp.com/agent-inject")],
    ["Kuma's sidecar", "kuma-sidecar", pod.metadata?.labels?.[KUMA_INJECT] ?? labels?.[KUMA_INJECT]],
    ["Linkerd's proxy", "linkerd-proxy", annotationOf(pod, LINKERD_INJECT) ?? annotations?.[LINKERD_INJECT]],
    ["Consul's sidecar", "consul-dataplane", annotationOf(pod, "consul.hashicorp.com/connect-inject")],
  ];
  const present = containersOf(pod.spec).map(({ name }) => name);
  return readers.find(([, container, asked]) => present.includes(container) || (asked && YES.test(asked)))?.[0];
}
