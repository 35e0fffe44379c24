import type { V1ServicePort } from "@kubernetes/client-node";
import type { KubeObject } from "../../../shared/kube/objects.ts";
import { derivedName, headlessName } from "../../app/names.ts";
import { merge } from "../../input/merge.ts";
import type { ContainerSpec } from "../schema/container.ts";
import type { Exposure, LongPort } from "../schema/network.ts";
import type { Spec } from "../schema/workload.ts";
import { entriesOf, object, type ResolvedWorkload, selectorLabelsOf, typeOf, unlessEmpty } from "../workload.ts";

export interface Port extends Omit<LongPort, "protocol"> {
  name: string;
  protocol: string;
  /** The sidecar that listens on it, if not the main container. */
  sidecar?: string;
}

export function portsOf({ ports }: ContainerSpec): Port[] {
  return entriesOf(ports).map(([name, written]) => {
    if (typeof written === "object") return { name, ...written, protocol: written.protocol ?? "TCP" };
    const [port, protocol = "TCP"] = String(written).toUpperCase().split("/");
    return { name, port: Number(port), protocol };
  });
}

export function podPortsOf(spec: Spec): Port[] {
  const ofSidecars = entriesOf(spec.sidecars).flatMap(([sidecar, container]) =>
    portsOf(container).map((port) => ({ ...port, sidecar })),
  );
  return [...portsOf(spec), ...ofSidecars];
}

/** The TCP port with this name or number; with neither, the first. */
export function findPort(ports: Port[], wanted?: string | number): Port | undefined {
  return ports.find(
    ({ name, port, servicePort, protocol }) =>
      protocol === "TCP" && (wanted === undefined || [name, port, servicePort].includes(wanted)),
  );
}

/** An Ingress, or with a gateway an HTTPRoute, that leads to a Service and has its name. */
export function routeOf(service: string, { name, port }: V1ServicePort, exposure: Exposure): KubeObject {
  const { host, path = "/", tls, gateway, annotations } = exposure;
  const [hosts, prefixes] = [[host].flat(), [path].flat()];
  if (gateway) {
    const [, namespace, parent, sectionName] = /^(?:(.*)\/)?([^:]*)(?::(.*))?$/.exec(gateway) ?? [];
    const matches = prefixes.map((value) => ({ path: { type: "PathPrefix", value } }));
    const spec = {
      parentRefs: [{ name: parent, namespace, sectionName }],
      hostnames: hosts,
      rules: [{ matches, backendRefs: [{ name: service, port }] }],
    };
    return object("gateway.networking.k8s.io/v1", "HTTPRoute", service, { spec }, annotations);
  }
  const backend = { service: { name: service, port: name ? { name } : { number: port } } };
  const paths = prefixes.map((prefix) => ({ path: prefix, pathType: "Prefix", backend }));
  const spec = {
    ingressClassName: exposure.class,
    tls: tls ? [{ hosts, secretName: tls === true ? derivedName(service, "tls") : tls }] : undefined,
    rules: hosts.map((each) => ({ host: each, http: { paths } })),
  };
  return object("networking.k8s.io/v1", "Ingress", service, { spec }, annotations);
}

export function hasService(spec: Spec): boolean {
  return spec.service !== false && (podPortsOf(spec).length > 0 || Boolean(spec.service?.ports?.length));
}

function servicePortOf({ name, port, protocol, appProtocol, sidecar }: Port): V1ServicePort {
  // A target by name keeps old pods reachable while the number changes. Older clusters cannot do that for a sidecar's
  // port.
  return { name, port, targetPort: sidecar ? port : name, protocol, appProtocol };
}

export function servicesOf({ name, spec, app }: ResolvedWorkload): KubeObject[] {
  const selector = selectorLabelsOf(name, app);
  const ports = podPortsOf(spec);
  const objects: KubeObject[] = [];
  if (hasService(spec)) {
    const { annotations, ...fields } = spec.service || {};
    const own = ports.map((port) => ({
      ...servicePortOf(port),
      port: port.servicePort ?? port.port,
      nodePort: port.nodePort,
    }));
    const service = merge({ selector, ports: own }, fields);
    objects.push(object("v1", "Service", name, { spec: service }, annotations));
    const exposed = service.ports.find((port) => port.name === findPort(ports, spec.expose?.port)?.name);
    if (spec.expose && exposed) objects.push(routeOf(name, exposed, spec.expose));
  }
  if (typeOf(spec) === "StatefulSet") {
    // Members of a cluster must find each other in order to become ready.
    const headless = { clusterIP: "None", publishNotReadyAddresses: true, selector };
    const body = { spec: { ...headless, ports: unlessEmpty(ports.map(servicePortOf)) } };
    objects.push(object("v1", "Service", headlessName(name), body));
  }
  return objects;
}
