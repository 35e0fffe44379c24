import type { V1Ingress, V1Service, V1ServicePort } from "@kubernetes/client-node";
import { isKind, type KubeObject, type Typed } from "../../shared/kube/objects.ts";
import { type App, WORKLOAD } from "../app/app.ts";
import { didYouMean, InputError } from "../app/errors.ts";
import { routeOf } from "./expand/network.ts";
import type { Exposure } from "./schema/network.ts";

type Service = Typed<V1Service>;

interface HttpRoute {
  parentRefs?: { name: string; namespace?: string; sectionName?: string }[];
  rules?: { matches?: { path?: { value?: string } }[]; backendRefs?: { name: string; port?: number }[] }[];
}

interface Route {
  object: KubeObject;
  services: (string | undefined)[];
  settings: Omit<Exposure, "host">;
}

function ingressRoute(object: Typed<V1Ingress>): Route {
  const { rules, defaultBackend, ingressClassName, tls } = object.spec ?? {};
  const paths = (rules ?? []).flatMap(({ http }) => http?.paths ?? []);
  const backends = [...paths.map(({ backend }) => backend), ...(defaultBackend ? [defaultBackend] : [])];
  const port = backends[0]?.service?.port;
  const path = [...new Set(paths.flatMap(({ path }) => path ?? []))];
  const settings = { path, port: port?.name ?? port?.number, class: ingressClassName, tls: tls?.[0]?.secretName };
  return { object, services: backends.map(({ service }) => service?.name), settings };
}

function gatewayRoute(object: KubeObject): Route {
  const { parentRefs, rules } = (object.spec ?? {}) as HttpRoute;
  const { namespace, name, sectionName } = parentRefs?.[0] ?? {};
  const gateway = `${namespace ? `${namespace}/` : ""}${name}${sectionName ? `:${sectionName}` : ""}`;
  const backends = (rules ?? []).flatMap(({ backendRefs }) => backendRefs ?? []);
  const path = (rules ?? []).flatMap(({ matches }) => matches ?? []).flatMap((match) => match.path?.value ?? []);
  const settings = { gateway, path, port: backends[0]?.port };
  return { object, services: backends.map((backend) => backend.name), settings };
}

function routesOf({ objects }: App): Route[] {
  return objects.flatMap((object) => {
    if (isKind(object, "Ingress.networking.k8s.io")) return ingressRoute(object);
    return isKind(object, "HTTPRoute.gateway.networking.k8s.io") ? gatewayRoute(object) : [];
  });
}

/** The Service that is named, or else the one that the app most plainly serves HTTP from. */
function serviceOf(app: App, name: string | undefined): Service {
  const services: Service[] = app.objects.filter((object) => isKind(object, "Service"));
  const names = services.map(({ metadata }) => metadata.name ?? "");
  const routed = new Set(routesOf(app).flatMap((route) => route.services));
  const likely: ((service: Service) => unknown)[] = [
    ({ metadata }): boolean => routed.has(metadata.name),
    ({ metadata }): boolean => metadata.name === app.name,
    ({ spec }): unknown => spec?.clusterIP !== "None" && spec?.ports?.some((port) => port.name === "http"),
    ({ spec }): boolean => spec?.clusterIP !== "None",
  ];
  const tests = name === undefined ? likely : [({ metadata }: Service): boolean => metadata.name === name];
  const [only, other] = tests.map((test) => services.filter(test)).find((found) => found.length > 0) ?? [];
  if (only && !other) return only;
  if (names.length === 0) throw new InputError(`app ${app.name} has no Service; give a Workload ports, or add one`);
  const choice = `name one of ${names.map((each) => `${app.name}/${each}`).join(", ")}`;
  if (name === undefined) throw new InputError(`app ${app.name} has several Services; ${choice}`);
  throw new InputError(`app ${app.name} has no Service "${name}"${didYouMean(name, names) || `; ${choice}`}`);
}

/** The routes to this Service. One that also leads to another Service is refused, since flags cannot describe it. */
function routesTo({ metadata }: Service, app: App): Route[] {
  const routes = routesOf(app)
    .filter(({ object }) => (object.metadata.namespace ?? app.namespace) === (metadata.namespace ?? app.namespace))
    .filter(({ services }) => services.includes(metadata.name));
  const shared = routes.find(({ services }) => services.some((name) => name !== metadata.name))?.object;
  if (!shared) return routes;
  throw new InputError(
    `${shared.kind} ${shared.metadata.name} also leads to other Services; change it in the app's files`,
  );
}

function portOf({ metadata, spec }: Service, wanted: string | number | undefined): V1ServicePort {
  const ports = (spec?.ports ?? []).filter(({ protocol }) => (protocol ?? "TCP") === "TCP");
  const found = ports.find(({ name, port }) => wanted === undefined || [name, String(port)].includes(String(wanted)));
  if (found) return found;
  const known = ports.map(({ name, port }) => name ?? port).join(", ") || "none";
  throw new InputError(`Service ${metadata.name} has no TCP port${wanted ? ` "${wanted}"` : ""}; it has ${known}`);
}

/** The app's objects with one route to the Service. What `exposure` leaves out stays as the last route had it. */
export function exposed(app: App, name: string | undefined, exposure: Exposure): KubeObject[] {
  const service = serviceOf(app, name);
  const [old, second] = routesTo(service, app);
  if (second)
    throw new InputError(`Service ${service.metadata.name} has several routes; change them in the app's files`);
  const given = Object.fromEntries(Object.entries(exposure).filter(([, value]) => value !== undefined));
  const { path, gateway, ...kept } = old?.settings ?? {};
  const wantsIngress = exposure.class !== undefined || Boolean(exposure.tls);
  const settings = {
    ...kept,
    path: path?.length ? path : undefined,
    gateway: wantsIngress ? undefined : gateway,
    ...given,
    host: exposure.host,
  };
  const route = routeOf(service.metadata.name ?? "", portOf(service, settings.port), settings);
  const { namespace, labels } = service.metadata;
  const workload = service.metadata.annotations?.[WORKLOAD];
  const annotations = workload ? { [WORKLOAD]: workload } : undefined;
  const metadata = old?.object.metadata ?? { name: route.metadata.name, namespace, labels, annotations };
  const others = app.objects.filter((object) => object !== old?.object);
  if (others.some((other) => other.kind === route.kind && other.metadata.name === metadata.name)) {
    throw new InputError(`${route.kind} ${metadata.name} leads to another Service; change it in the app's files`);
  }
  return [...others, { ...route, metadata }];
}

/** The app's objects less the routes to one Service, or to all. */
export function unexposed(app: App, name: string | undefined): KubeObject[] {
  const routes = (name === undefined ? routesOf(app) : routesTo(serviceOf(app, name), app)).map(({ object }) => object);
  if (routes.length === 0) throw new InputError(`${name ?? app.name} is not exposed: it has no Ingress or HTTPRoute`);
  return app.objects.filter((object) => !routes.includes(object));
}
