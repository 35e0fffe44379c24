import * as z from "zod";
import { resourcesSchema } from "./container-schema.ts";
import {
  appendedVariables,
  checked,
  dnsLabel,
  exactlyOne,
  imagePattern,
  labelKey,
  labelValue,
  noKeyLike,
  objectOrKey,
  QUALIFIED_NAME,
  stringMap,
  variables,
} from "./fields.ts";
import { WRITABLE_PATH } from "./needs.ts";
import type { Toleration } from "./policy.ts";

const containerSelector = z.strictObject({
  images: z.array(imagePattern).min(1).max(64).optional().describe("Patterns, one of which its image must match."),
  names: z.array(dnsLabel).min(1).max(64).optional().describe("Names, one of which it must have."),
});

const mount = checked(
  z.strictObject({
    configMap: objectOrKey.optional().describe("A ConfigMap as a directory, or with NAME/KEY one key as a file."),
    secret: objectOrKey.optional().describe("A Secret as a directory, or with NAME/KEY one key as a file."),
    mode: z.int().min(0).max(0o777).optional().describe("The permissions of its files."),
    optional: z.boolean().optional().describe("Whether pods start in a namespace that lacks it."),
  }),
  exactlyOne("configMap", "secret"),
);

const mounts = stringMap(
  WRITABLE_PATH,
  "a key is not a plain absolute path",
  mount,
  noKeyLike(
    /^(\/var)?(\/run(\/secrets(\/kubernetes[.]io(\/serviceaccount(\/.*)?)?)?)?)?$/,
    "a mount would overlap the API token's; use a directory of its own",
  ),
);

const LONG_PREFIX = noKeyLike(/^[^/]{254}/, "a key's prefix has at most 253 characters");

const labels = stringMap(
  QUALIFIED_NAME,
  "a key is not a valid label key",
  labelValue,
  LONG_PREFIX,
  noKeyLike(/^kubectl-app\.dev\//, "a policy cannot set kubectl-app.dev labels"),
);

// The API server adds tolerations for these taints before the webhook sees a pod, so a policy could never add them.
const BUILT_IN = ["node.kubernetes.io/not-ready", "node.kubernetes.io/unreachable"];

const toleration = checked<z.ZodType<Toleration>>(
  z.strictObject({
    key: labelKey.describe("The taint's key."),
    operator: z.enum(["Equal", "Exists"]).optional().describe("Equal by default."),
    value: labelValue.optional().describe("The taint's value, for Equal."),
    effect: z.enum(["NoSchedule", "PreferNoSchedule", "NoExecute"]).optional().describe("Any by default."),
    tolerationSeconds: z
      .int()
      .min(0)
      .max(2 ** 31 - 1)
      .optional()
      .describe("For NoExecute: how long the pod may stay."),
  }),
  {
    message: "Exists takes no value",
    holds: ({ operator, value }) => operator !== "Exists" || value === undefined,
    cel: "!has(self.operator) || self.operator != 'Exists' || !has(self.value)",
  },
  {
    message: "tolerationSeconds needs effect: NoExecute",
    holds: ({ effect, tolerationSeconds }) => tolerationSeconds === undefined || effect === "NoExecute",
    cel: "!has(self.tolerationSeconds) || (has(self.effect) && self.effect == 'NoExecute')",
  },
  {
    message: "the API server gives every pod a toleration of that key",
    holds: ({ key }) => !BUILT_IN.includes(key),
    cel: `!(self.key in ${JSON.stringify(BUILT_IN)})`,
  },
);

/** The fields of a policy for what a platform gives its pods, besides security and identity. */
export const platformFields = {
  containerSelector: containerSelector
    .optional()
    .describe("The containers that resources, env, appendEnv, mounts and share reach. With none, it does not apply."),
  resources: resourcesSchema("For containers with no request or limit.", "For containers with no limit.")
    .optional()
    .describe("Requests and limits that containers lack. A LimitRange's defaults win."),
  env: variables.optional().describe("Variables that containers lack."),
  appendEnv: appendedVariables
    .optional()
    .describe("Text for the end of a variable: after a space, unless it starts with a comma, colon or semicolon."),
  mounts: mounts.optional().describe("ConfigMaps and Secrets of the pod's namespace to mount, by path."),
  labels: labels.optional().describe("Labels for the pods, but for keys that a policy's podSelector names."),
  tolerations: z.array(toleration).max(64).optional().describe("Tolerations of taints that the pods do not name."),
  nodeSelector: stringMap(QUALIFIED_NAME, "a key is not a valid label key", labelValue, LONG_PREFIX)
    .optional()
    .describe("Node labels that the pods require, where they do not name that label themselves."),
};
