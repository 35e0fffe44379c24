import * as z from "zod";
import {
  absolutePath,
  dataKey,
  dnsName,
  duration,
  fields,
  filled,
  label,
  mode,
  oneOf,
  optional,
  positive,
  raw,
  text,
} from "./parts.ts";

const file = fields({
  text: optional(text, "The content."),
  fromFile: optional(filled, "A file or a directory, from the directory of the document that names it."),
  exclude: optional(
    z.array(filled),
    "What to leave out of a directory. A pattern without a slash, such as `*.map`, matches a name at any depth; one with a slash, such as `docs/**/*.md`, a path from the top.",
  ),
  mode: optional(mode, "Permissions, such as 0755. Default: 0644, or 0755 for a file that is executable on disk."),
}).check(oneOf(["text", "fromFile"]));

export const files = optional(
  z.record(absolutePath, z.union([text, file])),
  "Read-only files by path, from text or from disk, up to 1 MiB in all. Their ConfigMap is named after its content, so a change rolls the pods and a rollback brings the old files back.",
);

const source = z.string().regex(/^[a-z0-9][a-z0-9.-]*(\/[\w.-]+)?$/, "must be NAME or NAME/KEY");
const mount = fields({
  claim: optional(
    dnsName,
    "A PersistentVolumeClaim. For one from outside the app that only one node can mount, use `strategy: Recreate`.",
  ),
  secret: optional(source, "A Secret as a directory, or with NAME/KEY one key as a file."),
  configMap: optional(source, "A ConfigMap as a directory, or with NAME/KEY one key as a file."),
  emptyDir: optional(raw, "Scratch space: `{}`, or with `medium` and `sizeLimit`."),
  hostPath: optional(filled, "A path on the node. Pod Security `baseline` refuses it."),
  subPath: optional(filled, "Mount only this part of the volume."),
  readOnly: optional(z.boolean(), "Secrets and ConfigMaps always are."),
  mode: optional(mode, "Permissions of a Secret's or ConfigMap's files."),
  optional: optional(z.boolean(), "Start even if the Secret or ConfigMap is missing."),
  existing: optional(z.boolean(), "It is made outside the app, though its name looks like a typo of one inside."),
}).check(oneOf(["claim", "secret", "configMap", "emptyDir", "hostPath"]));

export const mountsByPath = optional(
  z.record(absolutePath, mount),
  "Claims, Secrets, ConfigMaps and other volumes by path.",
);

const size = z.string().regex(/^\d+(\.\d+)?([KMGTPE]i|[kMGTPE])$/, "must be a size such as 10Gi");
const claim = fields({
  size: size.describe("The size. A larger one grows the claims, if their class allows it."),
  class: optional(z.string(), "The storage class. Default: the cluster's."),
  name: optional(label, "Names the claims. Default: from the path. Set it to the old name when you move the path."),
  accessMode: optional(z.enum(["ReadWriteOnce", "ReadWriteOncePod", "ReadWriteMany"]), "Default: ReadWriteOnce."),
});

export const storage = optional(
  z.record(absolutePath, z.union([size, claim])),
  "A claim for each replica, by path. It makes the Workload a StatefulSet, with `fsGroup` 65532 so that any user can write (on OpenShift, the namespace's group). Claims outlive `delete`. See [Databases](#databases).",
);

const valueSource = {
  fromEnv: optional(filled, "An environment variable of the `kubectl app` command."),
  fromFile: optional(filled, "A file, from the directory of the document that names it."),
};
const supplied = fields(valueSource).check(oneOf(["fromEnv", "fromFile"]));

const secretKey = fields({
  generate: optional(
    z.union([positive.max(4096, "must be at most 4096"), z.literal("rsa")]),
    "This many random letters and digits, or with `rsa` a private key in PEM. Made once, in the cluster.",
  ),
  ...valueSource,
}).check(oneOf(["generate", "fromEnv", "fromFile"]));

/** The keys of one Secret or ConfigMap: those of a file, and others beside them. */
function keys<Key extends z.ZodType>(key: Key): z.ZodType<Keys<z.output<Key>>> {
  const fromEnvFile = optional(filled, "A `.env` file, each variable of which becomes a key. Keys beside it win.");
  return z
    .object({ fromEnvFile })
    .catchall(key)
    .superRefine((written, context) => {
      for (const name of Object.keys(written)) {
        const [issue] = dataKey.safeParse(name).error?.issues ?? [];
        if (issue) context.addIssue({ code: "custom", path: [name], message: `has a name that ${issue.message}` });
      }
    }) as z.ZodType<Keys<z.output<Key>>>;
}

export const config = optional(
  z.record(dnsName, keys(z.union([text, supplied]))),
  "ConfigMaps by name and key, which any Workload of the app may use. A value is text, as it was typed, or comes from a file or a variable. A changed value rolls the pods that use it.",
);

export const secrets = optional(
  z.record(dnsName, keys(secretKey)),
  "Secrets by name and key, which any Workload of the app may use. Generated keys survive `apply`, `rollback` and `delete`. `kubectl app secret rotate` makes one anew. A changed value rolls the pods that use it.",
);

const login = fields({
  server: optional(filled, "The registry's host. Default: that of `image`."),
  username: z.union([text, supplied]).describe("The user, as text or from the environment or a file."),
  password: supplied.describe("The password or token."),
});

export const registry = optional(
  z.union([dnsName, login]),
  "A login to a private registry, or the name of a pull secret that exists.",
);

export const certificate = optional(
  fields({
    path: absolutePath.describe("The directory for tls.crt, tls.key and ca.crt."),
    names: optional(
      z.array(z.string().regex(/^(\*\.)?[\w.:-]+$/, "must be a host name or an IP address")),
      "Host names and IP addresses, beside those of its Services and localhost.",
    ),
    subject: optional(
      fields({
        commonName: optional(filled.max(64, "must be at most 64 characters"), "Default: the Workload's name."),
        organizations: optional(z.array(filled), "What Kubernetes reads as a client's groups."),
      }),
      "Who it is as a client.",
    ),
    days: optional(positive.max(3650, "must be at most 3650"), "Its lifetime in days. Default: 365."),
    lifetime: optional(duration, "In place of `days`: its lifetime, such as 90s, 12h or 30d."),
    caLifetime: optional(duration, "The lifetime of the app's CA, which all its Workloads share. Default: 20 years."),
    mode: optional(mode, "Permissions of the files. Default: 0644."),
  }).check(oneOf(["days", "lifetime"], { orNone: true })),
  "A server and client certificate from the app's own CA. `refresh`, `apply` and `restart` renew it after two thirds of its life, and `status` warns from then on.",
);

export type FileSpec = z.output<typeof file>;
export type MountSpec = z.output<typeof mount>;
export type ValueSource = z.output<typeof supplied>;
export type Keys<Value> = { fromEnvFile?: string } & Record<string, Value>;
