import * as z from "zod";
import { HOST } from "../../app/names.ts";
import { annotations, dnsName, fields, filled, optional, raw } from "./parts.ts";

const RANGE = "must be a port from 1 to 65535";
export const port = z.int().min(1, RANGE).max(65535, RANGE);

const portName = z
  .string()
  .regex(/^(?=.{1,15}$)(?=.*[a-z])[a-z0-9]+(-[a-z0-9]+)*$/, 'must be at most 15 lower-case letters, digits and "-"');
const protocol = z.enum(["TCP", "UDP", "SCTP"]);

const longPort = fields({
  port: port.describe("What the container listens on."),
  protocol: optional(protocol, "Default: TCP."),
  servicePort: optional(port, "What the Service listens on. Default: the same."),
  nodePort: optional(port, "For a Service of type NodePort or LoadBalancer."),
  appProtocol: optional(filled, "A hint for proxies, such as kubernetes.io/h2c."),
});

const shortPort = z
  .string()
  .regex(/^[1-9]\d{0,4}(\/(tcp|udp|sctp|TCP|UDP|SCTP))?$/, "must be a port such as 8080 or 53/udp")
  .refine((short) => !(Number.parseInt(short, 10) > 65535), RANGE);

export const ports = optional(
  z.record(portName, z.union([port, shortPort, longPort])),
  "Ports by name, as `8080` or `53/udp`. They give a Service of the Workload's name.",
);

const trafficPolicy = z.enum(["Cluster", "Local"]);
const serviceFields = fields({
  type: optional(z.enum(["ClusterIP", "NodePort", "LoadBalancer"]), "Default: ClusterIP."),
  annotations: optional(annotations, "For the Service alone, such as a cloud's load balancer settings."),
  ports: optional(z.array(raw), "Service ports, merged by name into those from `ports`."),
  loadBalancerSourceRanges: optional(z.array(filled), "The CIDR ranges that may connect."),
  loadBalancerClass: optional(filled, "The load balancer's implementation. It cannot change later."),
  loadBalancerIP: optional(filled, "An address to ask the cloud for."),
  allocateLoadBalancerNodePorts: optional(z.boolean(), "False for load balancers that reach pods directly."),
  externalTrafficPolicy: optional(trafficPolicy, "Local keeps the client's address."),
  internalTrafficPolicy: optional(trafficPolicy, "Local keeps traffic on the client's node."),
  healthCheckNodePort: optional(port, "Where the load balancer checks nodes under the Local policy."),
  trafficDistribution: optional(filled, "Such as PreferClose."),
  clusterIP: optional(filled, "A fixed address, or None. It cannot change later."),
  clusterIPs: optional(z.array(filled), "A fixed address for each IP family."),
  externalIPs: optional(z.array(filled), "Addresses that are routed to the nodes by other means."),
  ipFamilies: optional(z.array(z.enum(["IPv4", "IPv6"])), "The IP families, the primary one first."),
  ipFamilyPolicy: optional(z.enum(["SingleStack", "PreferDualStack", "RequireDualStack"]), "Default: SingleStack."),
  sessionAffinity: optional(z.enum(["None", "ClientIP"]), "ClientIP keeps a client on one pod."),
  sessionAffinityConfig: optional(raw, "How long it does so."),
  publishNotReadyAddresses: optional(z.boolean(), "Also send traffic to pods that are not ready."),
});

export const service = optional(
  z.union([z.literal(false), serviceFields]),
  "Fields of the Service, or `false` for none. A StatefulSet also has `NAME-headless`, through which its pods find each other before they are ready.",
);

const host = z.string().regex(HOST, "must be a lower-case host name such as shop.example.com, with no scheme or port");
const path = z.string().regex(/^\/\S*$/, "must be a path such as /api");

export const exposure = fields({
  host: z.union([host, z.array(host).min(1, "must not be empty")]).describe("One host name, or several."),
  path: optional(
    z.union([path, z.array(path).min(1, "must not be empty")]),
    "One path prefix, or several. Default: /.",
  ),
  port: optional(z.union([port, filled]), "A port of the Service, by name or number. Default: the first."),
  class: optional(dnsName, "The Ingress class. Default: the cluster's."),
  tls: optional(
    z.union([z.boolean(), dnsName]),
    "The Secret with the hosts' certificate. `true` means `NAME-tls`, for cert-manager to fill.",
  ),
  annotations: optional(annotations, "For the Ingress or HTTPRoute alone."),
  gateway: optional(
    z.string().regex(/^([a-z0-9-]+\/)?[a-z0-9.-]+(:[a-z0-9.-]+)?$/, "must be [NAMESPACE/]NAME[:LISTENER]"),
    "A Gateway, as `[NAMESPACE/]NAME[:LISTENER]`: gives an HTTPRoute in place of the Ingress.",
  ),
});

export const expose = optional(exposure, "Routes HTTP from outside the cluster to the Service.");

export type LongPort = z.output<typeof longPort>;
export type Exposure = z.output<typeof exposure>;
