import * as z from "zod";
import { POLICIES } from "../kube/resources.ts";
import { initContainer } from "./container-schema.ts";
import {
  checked,
  clearOfApiToken,
  dnsLabel,
  envName,
  id,
  image,
  keyedList,
  labelKey,
  labelValue,
  noKeyLike,
  objectName,
  plainAbsolutePath,
  QUALIFIED_NAME,
  stringMap,
} from "./fields.ts";
import { imageNeedsSchema } from "./needs-schema.ts";
import { platformFields } from "./platform-schema.ts";
import { AREAS, type PolicySpec, PROFILES } from "./policy.ts";

const requirement = checked(
  z.strictObject({
    key: labelKey.describe("The label."),
    operator: z.enum(["In", "NotIn", "Exists", "DoesNotExist"]).describe("How it is tested."),
    values: z.array(labelValue).optional().describe("For In and NotIn."),
  }),
  {
    message: "In and NotIn need values; Exists and DoesNotExist take none",
    holds: ({ operator, values = [] }) => operator.endsWith("In") === values.length > 0,
    cel: "self.operator.endsWith('In') == (has(self.values) && size(self.values) > 0)",
  },
);

const selector = z.strictObject({
  matchLabels: stringMap(QUALIFIED_NAME, "a key is not a valid label key", labelValue)
    .optional()
    .describe("Labels that must all be there."),
  matchExpressions: z.array(requirement).max(64).optional().describe("Conditions that must all hold."),
});

// Annotations that a policy may not set. Ours would change a second pass; the API server may refuse a pod over the
// others.
const RESERVED =
  /^(kubectl-app\.dev\/|(container\.)?(seccomp|apparmor)\.security\.|kubernetes\.io\/config\.|scheduler\.alpha\.kubernetes\.io\/tolerations$|controller\.kubernetes\.io\/pod-deletion-cost$|[^/]{254})/;

const annotations = stringMap(
  QUALIFIED_NAME,
  "a key is not a valid annotation key",
  z.string().max(65536),
  noKeyLike(
    RESERVED,
    "a policy cannot set kubectl-app.dev annotations, nor those that the API server validates (seccomp, AppArmor, mirror pod, tolerations, deletion cost)",
  ),
);

const token = z.strictObject({
  audience: z.string().min(1).max(1024).describe("Who the token is for."),
  path: checked(plainAbsolutePath(2), clearOfApiToken("file")).describe(
    "Its file. The whole directory is mounted, read-only.",
  ),
  expirationSeconds: z
    .int()
    .min(600)
    .max(2 ** 32)
    .optional()
    .describe("Its lifetime; an hour by default. The kubelet renews it."),
  env: envName.optional().describe("A variable that gets the path."),
});

const acceptedRisk = z.strictObject({
  risk: dnsLabel.describe("The risk's name in audit's report, such as may-need-root."),
  reason: z.string().min(1).max(1024).describe("Why it is accepted."),
  until: z.iso.date("use a date such as 2030-01-31").describe("The last day on which it is accepted."),
});

export const policySpecSchema = z.strictObject({
  priority: z
    .int()
    .min(-(2 ** 31))
    .max(2 ** 31 - 1)
    .optional()
    .describe("For one field the higher priority wins, then the name that sorts first; 0 by default."),
  namespaceSelector: selector.optional().describe("The namespaces that it applies to; all by default."),
  podSelector: selector.optional().describe("The pods that it applies to; all by default."),
  skip: z
    .array(z.enum(AREAS))
    .optional()
    .describe("The defaults that the selected pods are exempt from, whatever other policies say."),
  security: z
    .strictObject({
      profile: z
        .enum(PROFILES)
        .optional()
        .describe(
          "What is filled in. The default, auto, is restricted where the namespace enforces it, else baseline.",
        ),
      runAsUser: z
        .union([
          id,
          z
            .string()
            .max(5)
            .regex(/^image$/, 'use a number or "image"') as unknown as z.ZodLiteral<"image">,
        ])
        .optional()
        .describe(
          'The UID and GID under restricted and hardened, 65532 by default; or "image" to leave them to the image.',
        ),
      appArmor: z
        .boolean()
        .optional()
        .describe("Whether containers get the runtime's AppArmor profile. A node without AppArmor refuses them."),
    })
    .optional()
    .describe("The containers' security context."),
  waitFor: z
    .strictObject({ image: image.optional().describe("An image with busybox's sh, nc and wget.") })
    .optional()
    .describe("The init container that kubectl-app.dev/wait-for adds."),
  // Kubernetes 1.30 prices a rule on a quantity so high that an eighth container would get the CRD refused.
  initContainers: keyedList(initContainer, "name", 7)
    .optional()
    .describe("Init containers and sidecars to add. Those of several policies add up, by name."),
  annotations: annotations.optional().describe("Annotations for the pods. Those of several policies add up."),
  serviceAccount: z
    .strictObject({
      name: objectName.optional().describe("The account that pods on default move to, where it exists."),
      automountToken: z.boolean().optional().describe("Whether pods that stay on default keep their API token."),
      imagePullSecrets: z
        .array(objectName)
        .max(64)
        .optional()
        .describe("Pull secrets, added to those of the pod or its account."),
      tokens: keyedList(token, "path", 16)
        .optional()
        .describe("Audience-bound tokens for the containers. Those of several policies add up, by path."),
    })
    .optional()
    .describe("The pods' identity."),
  images: z
    .array(imageNeedsSchema)
    .max(256)
    .optional()
    .describe("What images need to run under a tight profile. The first entry that matches a container counts."),
  tools: z
    .strictObject({ image: image.optional().describe("An image with cp and a statically linked /bin/busybox.") })
    .optional()
    .describe("The init container that writableCopy adds."),
  ...platformFields,
  acceptedRisks: z.array(acceptedRisk).max(64).optional().describe("Risks of the selected pods that audit accepts."),
}) satisfies z.ZodType<PolicySpec>;

/** A whole `WorkloadDefaults` object. */
export const policySchema = z
  .strictObject({
    apiVersion: z.literal(POLICIES.apiVersion).describe("The version of this format."),
    kind: z.literal(POLICIES.kind).describe("The kind of object."),
    metadata: z
      .looseObject({ name: objectName.describe("The policy's name.") })
      .describe("Its name, labels and annotations."),
    spec: policySpecSchema.describe("The pods that it selects, and what they get."),
    status: z.unknown().optional().describe("Whether the webhook can use it."),
  })
  .describe("Defaults for the pods of a cluster.");
