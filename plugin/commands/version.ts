import { within } from "../../shared/kube/client.ts";
import { messageOf } from "../../shared/kube/errors.ts";
import { BUILD, VERSION } from "../../shared/version.ts";
import { table } from "../report/table.ts";
import { defineCommand } from "./cli/command.ts";
import { JSON_OUTPUT } from "./cli/flags.ts";
import type { CommandSession } from "./cli/session.ts";

/** A version that could not be read is absent. `webhook` is null if none is installed. */
interface Versions {
  plugin: string;
  build: string;
  webhook?: string | null;
  webhookBuild?: string;
  cluster?: string;
}

async function clusterVersions(session: CommandSession): Promise<Partial<Versions>> {
  const versions: Partial<Versions> = {};
  const options = within(10_000);
  try {
    const { client } = await session.cluster();
    versions.cluster = (await client.request<{ gitVersion: string }>({ ...options, path: "/version" })).gitVersion;
    const { readWebhookVersion } = await import("../system/skew.ts");
    const webhook = await readWebhookVersion(client, options);
    [versions.webhook = null, versions.webhookBuild] = webhook?.version.split("+") ?? [];
    if (webhook?.skew) session.warn(`the webhook is ${webhook.version}, ${webhook.skew.relation}; ${webhook.skew.fix}`);
  } catch (error) {
    session.warn(`the ${versions.cluster ? "webhook" : "cluster"}'s version is unknown: ${messageOf(error)}`);
  }
  return versions;
}

export const command = defineCommand({
  summary: "Print the versions of the plugin, the webhook and the cluster",
  examples: [
    ["Print all three", "kubectl app version"],
    ["Print the plugin's alone, as JSON", "kubectl app version --client -o json"],
  ],
  flags: { client: { type: "boolean", describe: "Do not ask the cluster" }, ...JSON_OUTPUT },
  async run(args, session) {
    const asked = args.client ? {} : await clusterVersions(session);
    const versions: Versions = { plugin: VERSION, build: BUILD, ...asked };
    const { webhook = "unknown", webhookBuild, cluster = "unknown" } = versions;
    const rows = [
      ["Plugin:", `${VERSION}+${BUILD}`],
      ["Webhook:", webhookBuild ? `${webhook}+${webhookBuild}` : (webhook ?? "not installed")],
      ["Cluster:", cluster],
    ];
    if (args.output === "json") session.stdout.json(versions);
    else session.stdout.line(table(args.client ? rows.slice(0, 1) : rows));
    return 0;
  },
});
