import { existsSync, writeFileSync } from "node:fs";
import { isAbsolute, relative, sep } from "node:path";
import { pathToFileURL } from "node:url";
import { messageOf } from "../../shared/kube/errors.ts";
import { Failure, InputError } from "../app/errors.ts";
import { checkAppName } from "../app/names.ts";
import { parseDocuments } from "../input/parse.ts";
import { toYaml } from "../report/yaml.ts";
import { installedPath } from "../system/own-files.ts";
import { expandWorkloads } from "../workload/workloads.ts";
import { type Args, defineCommand, type Flags } from "./cli/command.ts";

const flags = {
  image: { type: "string", required: true, describe: "The image to run" },
  port: { type: "integer", describe: "The port that it listens on" },
} satisfies Flags;

const FILE = "app.yaml";

/** Points editors at the installed schema. Inside the project the path is relative, so it holds for colleagues too. */
function schemaComment(): string {
  const schema = installedPath("schemas/workload.json");
  // The executable may have been copied away from the rest of its archive.
  if (!existsSync(schema)) return "";
  const path = relative(".", schema);
  const isOutside = path.startsWith("..") || isAbsolute(path);
  return `# yaml-language-server: $schema=${isOutside ? pathToFileURL(schema) : `./${path.split(sep).join("/")}`}\n`;
}

function starter(name: string, { image, port }: Args<typeof flags>): string {
  const scalar = (text: string): string => toYaml(text).trimEnd();
  const serving =
    port === undefined
      ? ["# ports: {http: 8080}"]
      : [`ports: {http: ${port}}`, "# health: {http: /healthz}", `# expose: {host: ${name}.example.com}`];
  const spec = [
    `image: ${scalar(image)}`,
    ...serving,
    "# replicas: 2",
    "# env: {LOG_LEVEL: info}",
    "# resources: {cpu: 100m, memory: 256Mi}",
  ];
  return `${schemaComment()}apiVersion: kubectl-app.dev/v1
kind: Workload
metadata:
  name: ${scalar(name)}
spec:
${spec.map((line) => `  ${line}\n`).join("")}`;
}

export const command = defineCommand({
  usage: "NAME",
  summary: "Write a starting app.yaml",
  examples: [["Start an app that serves on port 80", "kubectl app init web --image nginx:1.30 --port 80"]],
  flags,
  async run(args, session) {
    const [name = ""] = args.positionals;
    checkAppName(name);
    const text = starter(name, args);
    const documents = parseDocuments(text, { file: FILE, directory: "." });
    const unwritten = documents.map((document) => ({ ...document, locate: (): string => `${FILE} was not written` }));
    expandWorkloads(unwritten, [], { app: name, namespace: "default", set: [], credentials: false }, session);
    try {
      writeFileSync(FILE, text, { flag: "wx" });
    } catch (error) {
      if ((error as NodeJS.ErrnoException).code !== "EEXIST")
        throw new Failure(`cannot write ${FILE}: ${messageOf(error)}`);
      throw new InputError(`${FILE} exists and was left as it is; move it, or run this in another directory`);
    }
    session.stdout.line(`wrote ${FILE}; deploy it with: kubectl app apply -f ${FILE}`);
    return 0;
  },
});
