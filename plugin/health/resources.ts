import type { V1Ingress, V1PersistentVolumeClaim, V1Service } from "@kubernetes/client-node";
import { conditionOf, holds } from "../../shared/kube/conditions.ts";
import type { KubeObject, Typed } from "../../shared/kube/objects.ts";
import { failedBy } from "./custom-resources.ts";
import { type Assessment, transient } from "./health.ts";
import { unboundCause } from "./pod-causes.ts";
import type { Event, Snapshot } from "./snapshot.ts";

export function assessClaim(claim: Typed<V1PersistentVolumeClaim>, snapshot: Snapshot): Assessment {
  const { phase, capacity } = claim.status ?? {};
  if (phase === "Bound") return { state: "ready", summary: `bound, ${capacity?.storage}` };
  if (phase === "Lost")
    return { state: "failed", summary: "lost", causes: [unboundCause(claim, "its volume is gone")] };
  // The `edit` role cannot read storage classes, but the claim's events tell their binding mode.
  const event = snapshot.eventsOf(claim).at(-1);
  if (event?.reason.startsWith("WaitFor")) return { state: "ready", summary: "binds when a pod uses it" };
  const isTroubled = event && (event.warning || event.reason === "FailedBinding");
  const causes = isTroubled ? [unboundCause(claim, event.message)] : [];
  return { state: "progressing", summary: event?.message ?? "pending", causes };
}

function balancerHostsOf({ status }: Typed<V1Service> | Typed<V1Ingress>): string[] {
  return (status?.loadBalancer?.ingress ?? []).flatMap(({ hostname, ip }) => hostname ?? ip ?? []);
}

function assessPendingBalancer(events: Event[]): Assessment {
  const last = events.at(-1);
  const summary = `waiting for a load balancer's address${last && !last.warning ? `: ${last.message}` : ""}`;
  const warning = events.findLast((event) => event.warning);
  const advice = "check the Service's annotations and the provider's quota and permissions";
  const causes = warning ? [transient("LoadBalancer", `its provider reports: ${warning.message}`, advice)] : [];
  return { state: "progressing", summary, causes };
}

export function assessService(service: Typed<V1Service>, snapshot: Snapshot): Assessment {
  const { type, clusterIP, ports = [] } = service.spec ?? {};
  const portNames = ports.map(({ port, protocol }) =>
    protocol === "TCP" ? port : `${port}/${protocol?.toLowerCase()}`,
  );
  const at = (host: string): string =>
    portNames.map((port) => `${host.includes(":") ? `[${host}]` : host}:${port}`).join(", ") || host;
  if (type === "LoadBalancer") {
    const hosts = balancerHostsOf(service);
    if (hosts.length === 0) return assessPendingBalancer(snapshot.eventsOf(service));
    return { state: "ready", summary: type, address: hosts.map(at).join(", ") };
  }
  // A headless Service has no address, and no node ports.
  if (clusterIP === "None") return { state: "ready", summary: "headless" };
  const nodePorts = ports.flatMap(({ nodePort }) => nodePort ?? []).join(", ");
  const { name, namespace } = service.metadata;
  return { state: "ready", summary: `${type}${nodePorts && ` ${nodePorts}`}`, address: at(`${name}.${namespace}.svc`) };
}

/** An Ingress always counts as ready, since without a controller it would never get an address. */
export function assessIngress(ingress: Typed<V1Ingress>): Assessment {
  const secure = (ingress.spec?.tls ?? []).flatMap(({ hosts }) => hosts ?? []);
  const [balancer] = balancerHostsOf(ingress);
  const urls = (ingress.spec?.rules ?? []).flatMap(({ host = balancer, http }) =>
    host ? `${secure.includes(host) ? "https" : "http"}://${host}${http?.paths[0]?.path ?? "/"}` : [],
  );
  const summary = balancer ? `at ${balancer}` : "no address yet";
  return { state: "ready", summary, address: urls.join(", ") || undefined };
}

export function assessDefinition(crd: KubeObject): Assessment {
  const names = conditionOf(crd, "NamesAccepted");
  if (names?.status === "False") return failedBy(names, "give it names that no other CustomResourceDefinition has");
  return holds(crd, "Established")
    ? { state: "ready", summary: "established" }
    : { state: "progressing", summary: "not established" };
}
