import * as z from "zod";
import { checked, envName, exactlyOne, objectName } from "./fields.ts";

const optional = z.boolean().optional().describe("Whether the container may start without it.");

const keyRef = z.strictObject({
  name: objectName.describe("The object's name, in the pod's namespace."),
  key: z
    .string()
    .max(253)
    .regex(/^\.?[-\w][-\w.]*$/, "not a valid key")
    .describe("The key in it."),
  optional,
});

const FIELD_PATH =
  /^(metadata\.(name|namespace|uid|(labels|annotations)\['([a-z0-9]+([-.][a-z0-9]+)*\/)?[A-Za-z0-9]([-\w.]{0,61}[A-Za-z0-9])?'\])|spec\.(nodeName|serviceAccountName)|status\.(host|pod)IPs?)$/;

const source = z.strictObject({
  secretKeyRef: keyRef.optional().describe("A key of a Secret."),
  configMapKeyRef: keyRef.optional().describe("A key of a ConfigMap."),
  fieldRef: z
    .strictObject({
      apiVersion: z.literal("v1").optional().describe("The version that the path is written for."),
      fieldPath: z
        .string()
        .max(253)
        .regex(FIELD_PATH, "not a field that a variable can take")
        .describe("Such as metadata.name."),
    })
    .optional()
    .describe("A field of the pod."),
  resourceFieldRef: z
    .strictObject({
      resource: z
        .string()
        .max(32)
        .regex(/^(limits|requests)\.(cpu|memory|ephemeral-storage)$/)
        .describe("Such as limits.memory."),
    })
    .optional()
    .describe("A request or limit of this container."),
});

export const envVariable = checked(
  z.strictObject({
    name: envName.describe("The variable's name."),
    value: z.string().optional().describe("Its value."),
    valueFrom: checked(source, exactlyOne("secretKeyRef", "configMapKeyRef", "fieldRef", "resourceFieldRef"))
      .optional()
      .describe("Where its value comes from."),
  }),
  {
    message: "set value or valueFrom, not both",
    holds: ({ value, valueFrom }) => value === undefined || valueFrom === undefined,
    cel: "!has(self.value) || !has(self.valueFrom)",
  },
);

const objectRef = z.strictObject({ name: keyRef.shape.name, optional });

export const envSource = checked(
  z.strictObject({
    prefix: envName.optional().describe("Put before each name."),
    secretRef: objectRef.optional().describe("Every key of a Secret."),
    configMapRef: objectRef.optional().describe("Every key of a ConfigMap."),
  }),
  exactlyOne("secretRef", "configMapRef"),
);
