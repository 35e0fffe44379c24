import { inParallel } from "../../shared/parallel.ts";
import { recheckUnverifiedRevision } from "../health/unverified.ts";
import { requireApp } from "../inventory/apps.ts";
import { openRevision, readRevision } from "../inventory/revisions.ts";
import { reportHistory, reportRevision } from "../report/history.ts";
import { ownerNamed, parseRevision } from "./cli/app-arguments.ts";
import { defineCommand } from "./cli/command.ts";
import { JSON_OUTPUT } from "./cli/flags.ts";

export const command = defineCommand({
  usage: "NAME [REVISION]",
  summary: "List an app's revisions, or show what one held and why it failed",
  examples: [
    ["See what was deployed when", "kubectl app history shop"],
    ["Read the cause and the log of a failed revision", "kubectl app history shop 7"],
    ["Print its objects, with Secrets masked", "kubectl app history shop 7 -o yaml"],
  ],
  flags: { output: { ...JSON_OUTPUT.output, choices: ["json", "yaml"] } },
  completes: "app",
  async run({ positionals: [name, text], output }, session) {
    const number = parseRevision(text);
    const owner = await ownerNamed(name, session);
    const cluster = await session.cluster();
    const { client } = cluster;
    const recorded = await requireApp(client, owner);
    const stored = { ...recorded, state: await recheckUnverifiedRevision(cluster, owner, recorded.state) };
    if (number === undefined) {
      // A revision whose Secrets are gone is still listed.
      const objects = await inParallel(stored.state.revisions, async (revision) => {
        const app = await readRevision(client, owner, revision).catch(() => undefined);
        return app?.objects ?? [];
      });
      reportHistory(stored, objects, session, output);
    } else reportRevision(stored, await openRevision(client, stored, number), session, output);
    return 0;
  },
});
