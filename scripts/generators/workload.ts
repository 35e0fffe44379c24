import { specSchema } from "../../plugin/workload/schema/workload.ts";
import { table } from "./markdown.ts";
import { jsonSchemaOf, type Schema } from "./schemas.ts";
import { FIELD_EXAMPLES } from "./workload-examples.ts";

const INTRODUCTION = `<!-- Written by \`npm run generate\` from plugin/workload/schema/. -->

# Workload

A \`Workload\` is a short form that \`kubectl app\` expands on your machine. The cluster sees ordinary objects and needs
no CRD. \`kubectl app render\` prints them, and plain manifests can stand beside Workloads in the same files.

\`\`\`yaml
apiVersion: kubectl-app.dev/v1
kind: Workload
metadata:
  name: web
spec:
  image: nginx:1.30
  ports: {http: 80}
\`\`\`

\`kubectl app init web --image nginx:1.30 --port 80\` writes such a file. Its first line points editors at the
installed \`schemas/workload.json\`, for completion and checks. [examples/](../../examples) has whole apps.

## Overlays, \`--set\` and \`--image\`

A later document of the same name is an overlay: maps merge, lists replace and \`null\` deletes.

\`\`\`sh
kubectl app apply shop -f app.yaml -f production.yaml
kubectl app apply shop -f app.yaml --set web.replicas=3 --set 'web.args[0]=--debug' --set web.expose=null
kubectl app apply shop -f app.yaml --image ghcr.io/example/shop=ghcr.io/example/shop:1.4.2
\`\`\`

\`--set\` is the last overlay. Write a dot inside a key as \`\\.\`. A value that starts with \`[\`, \`{\` or a quote is YAML.
\`--image\` also reaches plain manifests and injected containers. One that matches no container is an error.

## What it gives

${table(
  ["Object", "Name"],
  [
    [
      "Deployment, StatefulSet, DaemonSet, Job or CronJob; Service; Ingress or HTTPRoute; account; Role; autoscaler; disruption budget",
      "`NAME`",
    ],
    ["A StatefulSet's headless Service", "`NAME-headless`"],
    ["ConfigMap of `files`", "`NAME-files-HASH`"],
    ["`before` Job", "`NAME-JOB-HASH`"],
    ["Secrets of `certificate` and `registry`", "`NAME-certificate`, `NAME-registry`"],
    ["Secret of the app's CA", "`APP-ca`"],
    ["ClusterRole and its binding", "`kubectl-app:NAMESPACE:NAME`"],
  ],
)}

A name that would pass 63 characters is cut and ends in a hash. Pods are selected by \`app.kubernetes.io/name\` (the
Workload) and \`app.kubernetes.io/instance\` (the app). They get no \`NAME_PORT\` variables for Services.

- **Containers.** Each container of a pod sees the Workload's \`files\`, \`mounts\`, \`storage\`, \`certificate\` and
  writable paths. An init container or sidecar without an \`image\` has the Workload's image and environment.
- **References.** A Secret or ConfigMap that the app does not have is taken to exist in the namespace. A name close to
  one that it has is refused as a typo, unless you add \`existing: true\`.
- **Downloads.** A Workload from a URL, or from a kustomization with a remote base, may not use \`fromFile\`,
  \`fromEnv\` or \`fromEnvFile\`. Set those in a local overlay, given with \`-f\`.
- **Env files.** \`fromEnvFile\` reads \`NAME=VALUE\` lines, with quotes, comments and \`export\`. It expands no \`$NAME\`.
- **Credentials among files.** A directory in \`files\` that holds a \`.env\` file, a private key or the like gives a
  warning, since a ConfigMap is not protected as a Secret is. Leave them out with \`exclude\`.
- **Rolling on a change.** Pods roll when a key that they use changes in one of the app's own Secrets or ConfigMaps.
  After a change to one from outside the app, run \`kubectl app restart\`.
- **Kubernetes' own fields.** In \`container\`, \`pod\` and \`patches\`, maps merge and \`null\` deletes. Lists of containers,
  variables, ports, volumes, mounts, pull secrets and claim templates merge item by item; other lists replace.
- **\`render\`** leaves out Secrets with generated keys, and prints those with supplied values only with
  \`--include-secrets\`. It sets no namespace on objects: pass the same \`-n\` to whatever applies them.

## Databases

A database wants a data directory that is closed to others. Under \`fsGroup\`, the kubelet opens the top directory of a
claim to the group again at each start, so the data has to be one level down.

- **If the container may run as root,** \`apply\` mounts the directory \`data\` of each new claim, and notes that in the
  claim's annotation \`kubectl-app.dev/sub-path\`. Claims that exist, or are made from a snapshot, keep their data at the top.
- **If it runs as another user,** have the program make its own directory, such as
  \`env: {PGDATA: /var/lib/postgresql/data/pg}\`.
- **With \`render\`,** which cannot know whether a claim is new, choose the directory yourself:
  \`container: {volumeMounts: [{mountPath: /var/lib/postgresql/data, subPath: data}]}\`. With \`subPath: ""\`, \`apply\` too
  mounts the top, as a volume that you filled by hand needs.
- **If it may run as root and its data is at the top,** \`apply\` leaves \`fsGroup\` out for good, and makes the pod a member
  of that group. Not so if the cluster reports that the image runs as another user, if a mounted file is closed to
  others, or if you set \`security.fsGroup\`. A database that has stopped with "invalid permissions" needs \`chmod 700\`
  on its directory once.
`;

const FIELDS = jsonSchemaOf(specSchema).properties as Record<string, Schema>;

/** The maps with named fields that a value may be or hold, each with the way to it: "", "[]" or ".*". */
function mapsIn(schema: Schema, way = ""): { way: string; map: Schema }[] {
  const { properties, items, additionalProperties, anyOf = [] } = schema;
  return [
    ...(properties ? [{ way, map: schema }] : []),
    ...(items ? mapsIn(items as Schema, `${way}[]`) : []),
    ...(typeof additionalProperties === "object" ? mapsIn(additionalProperties, `${way}.*`) : []),
    ...anyOf.flatMap((branch) => mapsIn(branch, way)),
  ];
}

function choicesOf(schema: Schema): string {
  const values = [schema, ...(schema.anyOf ?? [])].flatMap((branch) => branch.enum ?? []);
  return values.length > 0 ? ` One of ${values.map((value) => `\`${value}\``).join(", ")}.` : "";
}

function rowsOf(path: string, schema: Schema): string[][] {
  return mapsIn(schema).flatMap(({ way, map }) => fieldRowsOf(path + way, map));
}

function fieldRowsOf(path: string, map: Schema): string[][] {
  const fields = Object.entries(map.properties as Record<string, Schema>);
  const repeated = fields.filter(([name, { description }]) => description === FIELDS[name]?.description);
  const own = fields.filter((field) => !repeated.includes(field));
  const rows = own.flatMap(([name, field]) => {
    const required = map.required?.includes(name) ? " Required." : "";
    const row = [`\`${path}.${name}\``, `${field.description}${choicesOf(field)}${required}`];
    // Their fields are listed already, for the check above and for the Workload.
    return [row, ...(name === "live" || name === "security" ? [] : rowsOf(`${path}.${name}`, field))];
  });
  const links = repeated.map(([name]) => `[${name}](#${name.toLowerCase()})`).join(", ");
  return links ? [[`\`${path}\``, `Takes ${links}.`], ...rows] : rows;
}

function section([name, example]: [string, string]): string {
  const field = FIELDS[name] ?? {};
  const rows = rowsOf(name, field);
  const parts = [`### ${name}`, `${field.description}${choicesOf(field)}`, `\`\`\`yaml\n${example}\n\`\`\``];
  return [...parts, ...(rows.length > 0 ? [table(["Field", "Meaning"], rows)] : [])].join("\n\n");
}

export function workloadReference(): Record<string, string> {
  const sections = Object.entries(FIELD_EXAMPLES).map(section);
  return { "docs/reference/workload.md": `${INTRODUCTION}\n## Fields of \`spec\`\n\n${sections.join("\n\n")}\n` };
}
