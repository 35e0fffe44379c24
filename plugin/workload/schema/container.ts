import * as z from "zod";
import { containerSecurity } from "./access.ts";
import { files, mountsByPath } from "./data.ts";
import { port, ports } from "./network.ts";
import { dnsName, fields, filled, oneOf, optional, positive, quantity, raw, text, textList } from "./parts.ts";

const keyReference = z.string().regex(/^[a-z0-9][a-z0-9.-]*\/[\w.-]+$/, "must be NAME/KEY, such as db-auth/password");
const presence = {
  optional: optional(z.boolean(), "Start even if it is missing."),
  existing: optional(z.boolean(), "It is made outside the app, though its name looks like a typo of one inside."),
};

const variable = fields({
  secret: optional(keyReference, "A key of a Secret, as NAME/KEY."),
  configMap: optional(keyReference, "A key of a ConfigMap, as NAME/KEY."),
  field: optional(filled, "A field of the pod, such as metadata.name or status.podIP."),
  resource: optional(filled, "A resource of the container, such as limits.memory."),
  divisor: optional(quantity, "The unit of `resource`, such as 1Mi."),
  ...presence,
}).check(oneOf(["secret", "configMap", "field", "resource"]));

const variables = fields({
  secret: optional(dnsName, "A Secret, each key of which becomes a variable."),
  configMap: optional(dnsName, "A ConfigMap, each key of which becomes a variable."),
  prefix: optional(filled, "Put before each name."),
  ...presence,
}).check(oneOf(["secret", "configMap"]));

const amounts = z.record(z.string(), quantity);
const resources = z
  .object({
    cpu: optional(quantity, "Requested, and not limited: a limit throttles even on an idle node."),
    memory: optional(quantity, "Both the request and the limit."),
    requests: optional(amounts, "Requests as Kubernetes has them; they win over the short form."),
    limits: optional(amounts, "Limits as Kubernetes has them; they win over the short form."),
  })
  .catchall(quantity);

const portReference = z.union([port, filled]);
const CHECKS = ["http", "tcp", "grpc", "exec"];
const check = {
  http: optional(z.string().regex(/^\//, "must be a path such as /healthz"), "A path to GET."),
  port: optional(portReference, "The port for `http`, by name or number. Default: the first."),
  scheme: optional(z.enum(["HTTP", "HTTPS"]), "For `http`. The certificate is not verified."),
  headers: optional(z.record(filled, text), "Request headers for `http`."),
  tcp: optional(portReference, "A port to connect to, by name or number."),
  grpc: optional(portReference, "A port that serves the gRPC health protocol, by name or number."),
  exec: optional(textList.min(1, "must not be empty"), "A command that exits with 0."),
};

const health = fields({
  ...check,
  live: optional(
    z.union([z.boolean(), fields(check).check(oneOf(CHECKS))]),
    "Also restart the container when the check keeps failing: `true`, or a check of its own.",
  ),
  periodSeconds: optional(positive, "Time between checks. Default: 5."),
  timeoutSeconds: optional(positive, "Time for one check. Default: 3."),
  startupSeconds: optional(positive, "Time that the container may take to start. Default: 600."),
}).check(oneOf(CHECKS, { orNone: true }));

/** What every container has, be it the main one, an init container, a sidecar or a job's. */
export const process = {
  image: optional(z.string().regex(/^\S+$/, "must be an image such as nginx:1.30"), "The image to run."),
  command: optional(textList, "Replaces the image's entrypoint. No shell reads it; `$(NAME)` is a variable of `env`."),
  args: optional(textList, "Replaces the image's arguments."),
  env: optional(
    z.record(z.string().regex(/^[ -<>-~]+$/, 'must be printable ASCII without "="'), z.union([text, variable])),
    "Environment variables. A value stays as it was typed (`1.10`, `no`) and may use another as `$(NAME)`.",
  ),
  envFrom: optional(z.array(variables), "Whole Secrets and ConfigMaps as environment variables."),
  resources: optional(
    resources,
    "CPU, memory and any other resource, such as `nvidia.com/gpu`. All but `cpu` are both requested and limited.",
  ),
  files,
  mounts: mountsByPath,
  security: containerSecurity,
  container: optional(raw, "Any field of a Kubernetes container, merged last."),
};

export const serving = {
  ports,
  health: optional(
    z.union([z.literal(false), health]),
    "A readiness probe and a startup probe. The main container's default is TCP on its first port; `false` gives none.",
  ),
};

export const sidecar = fields({ ...process, ...serving });

export type ContainerSpec = z.output<typeof sidecar>;
export type Variable = z.output<typeof variable>;
export type HealthSpec = z.output<typeof health>;
