import * as z from "zod";
import { parseQuantity } from "../quantity.ts";
import { envSource, envVariable } from "./env-schema.ts";
import {
  appendedVariables,
  type Check,
  checked,
  clearOfApiToken,
  dnsLabel,
  id,
  image,
  keyedList,
  plainAbsolutePath,
  relativePath,
  variables,
} from "./fields.ts";
import type { Resources } from "./policy.ts";
import { API_TOKEN_VOLUMES, APP_INIT, OUR_VOLUMES } from "./policy.ts";
import { hook, portName, portNumber, probe } from "./probe-schema.ts";

const quantity = z
  .union([
    z.int().min(0),
    z
      .string()
      .max(32)
      .regex(/^[0-9]+(\.[0-9]+)?([mkMGT]|[KMGT]i)?$/, "use a quantity such as 100m or 64Mi"),
  ])
  .optional();

const quantities = z.strictObject({
  cpu: quantity.describe("Cores, such as 100m."),
  memory: quantity.describe("Bytes, such as 64Mi."),
  "ephemeral-storage": quantity.describe("Bytes of local disk."),
});

function withinLimit(name: string): Check<Resources> {
  const [request, limit] = ["requests", "limits"].map((side) => `self.${side}.${name.replace("-", "__dash__")}`);
  return {
    message: `the ${name} request is above its limit`,
    holds: ({ requests, limits }) => !(parseQuantity(requests?.[name]) > parseQuantity(limits?.[name])),
    cel: `!has(self.requests) || !has(self.limits) || !has(${request}) || !has(${limit}) || !quantity(string(${request})).isGreaterThan(quantity(string(${limit})))`,
  };
}

export function resourcesSchema(requests: string, limits: string): z.ZodType<Resources> {
  return checked(
    z.strictObject({
      requests: quantities.optional().describe(requests),
      limits: quantities.optional().describe(limits),
    }),
    ...Object.keys(quantities.shape).map(withinLimit),
  );
}

const resources = resourcesSchema(
  "What is set aside for it; by default its limits.",
  "The most that it may use; by default its requests.",
);

const securityContext = z.strictObject({
  runAsUser: id.optional().describe("Its UID; 65532 by default."),
  runAsGroup: id.optional().describe("Its GID; its UID by default."),
  readOnlyRootFilesystem: z.boolean().optional().describe("Whether its image is read-only."),
  runAsNonRoot: z.literal(true).optional().describe("Always true."),
  privileged: z.literal(false).optional().describe("Always false."),
  allowPrivilegeEscalation: z.literal(false).optional().describe("Always false."),
  capabilities: z
    .strictObject({
      add: z.array(z.literal("NET_BIND_SERVICE")).optional().describe("The one capability that restricted allows."),
      drop: z.array(z.literal("ALL")).optional().describe("Always ALL."),
    })
    .optional()
    .describe("Its capabilities."),
  seccompProfile: z
    .strictObject({ type: z.literal("RuntimeDefault").describe("Always RuntimeDefault.") })
    .optional()
    .describe("Its system call filter."),
});

const volumeMount = z.strictObject({
  name: checked(dnsLabel, {
    message: "name one of the pod's own volumes",
    holds: (name) => !name.startsWith(OUR_VOLUMES) && !name.startsWith(API_TOKEN_VOLUMES),
    cel: `!self.startsWith('${OUR_VOLUMES}') && !self.startsWith('${API_TOKEN_VOLUMES}')`,
  }).describe("A volume of the pod. A pod without it does not get the container."),
  mountPath: plainAbsolutePath(1).describe("Where it appears."),
  subPath: relativePath.optional().describe("The part of the volume to mount."),
  readOnly: z.boolean().optional().describe("Whether it is read-only."),
});

interface Port {
  name?: string;
  containerPort: number;
  protocol?: string;
}

function clashes(a: Port, b: Port): boolean {
  if (a.name && a.name === b.name) return true;
  return a.containerPort === b.containerPort && (a.protocol ?? "TCP") === (b.protocol ?? "TCP");
}

const ports = checked(
  z
    .array(
      z.strictObject({
        containerPort: portNumber.describe("Its number."),
        name: portName.optional().describe("Its name."),
        protocol: z.enum(["TCP", "UDP", "SCTP"]).optional().describe("TCP by default."),
      }),
    )
    .max(16),
  {
    message: "two ports have the same name, or the same number and protocol",
    holds: (all) => all.every((a) => all.filter((b) => clashes(a, b)).length === 1),
    cel: "self.all(a, self.exists_one(b, (has(a.name) && has(b.name) && a.name == b.name) || (a.containerPort == b.containerPort && (has(a.protocol) ? a.protocol : 'TCP') == (has(b.protocol) ? b.protocol : 'TCP'))))",
  },
);

const SIDECAR_FIELDS = ["startupProbe", "readinessProbe", "livenessProbe", "lifecycle"] as const;

/** The fields of a container that can be checked here and that pass Pod Security `restricted` in any pod. */
export const initContainer = checked(
  z.strictObject({
    name: checked(dnsLabel.max(40), {
      message: `${APP_INIT} is the name of the wait-for container`,
      holds: (name) => name !== APP_INIT,
      cel: `self != '${APP_INIT}'`,
    }).describe("Its name. A pod that has a container of that name keeps its own."),
    image: image.describe("Its image."),
    position: z
      .enum(["first", "last"])
      .optional()
      .describe("Before or, by default, after the pod's own init containers."),
    share: z
      .strictObject({
        path: checked(plainAbsolutePath(1), clearOfApiToken("directory")).describe(
          "Where it and every app container see the directory.",
        ),
        env: variables.optional().describe("Variables for the app containers."),
        appendEnv: appendedVariables.optional().describe("Text for the end of their variables."),
      })
      .optional()
      .describe("An emptyDir through which it hands files to the app."),
    restartPolicy: z.literal("Always").optional().describe("Always makes it a sidecar."),
    imagePullPolicy: z.enum(["Always", "IfNotPresent", "Never"]).optional().describe("When its image is pulled."),
    command: z.array(z.string()).optional().describe("Replaces the image's entry point."),
    args: z.array(z.string()).optional().describe("Replaces the image's arguments."),
    workingDir: z.string().optional().describe("Its working directory."),
    env: z.array(envVariable).max(128).optional().describe("Its variables."),
    envFrom: z.array(envSource).max(16).optional().describe("Secrets and ConfigMaps to take variables from."),
    resources: resources
      .optional()
      .describe("By default 100m of CPU and 128Mi of memory, within the namespace's LimitRanges."),
    securityContext: securityContext.optional().describe("Only what Pod Security restricted allows."),
    volumeMounts: keyedList(volumeMount, "mountPath", 16).optional().describe("Volumes of the pod that it mounts."),
    ports: ports.optional().describe("The ports that it listens on."),
    terminationMessagePolicy: z
      .enum(["File", "FallbackToLogsOnError"])
      .optional()
      .describe("Where its last words come from."),
    startupProbe: probe.optional().describe("For a sidecar: holds the next container until it passes."),
    readinessProbe: probe.optional().describe("For a sidecar: counts towards the pod's readiness."),
    livenessProbe: probe.optional().describe("For a sidecar: restarts it on failure."),
    lifecycle: z
      .strictObject({
        postStart: hook.optional().describe("Runs after it starts."),
        preStop: hook.optional().describe("Runs before it is stopped."),
      })
      .optional()
      .describe("For a sidecar: its hooks."),
  }),
  {
    message: "probes and lifecycle need restartPolicy: Always",
    holds: (container) => container.restartPolicy !== undefined || SIDECAR_FIELDS.every((field) => !container[field]),
    cel: `has(self.restartPolicy) || !(${SIDECAR_FIELDS.map((field) => `has(self.${field})`).join(" || ")})`,
  },
  {
    message: "share.path is also in volumeMounts",
    holds: ({ share, volumeMounts = [] }) => volumeMounts.every(({ mountPath }) => mountPath !== share?.path),
    cel: "!has(self.share) || !has(self.volumeMounts) || self.volumeMounts.all(m, m.mountPath != self.share.path)",
  },
);
