import { setPaused } from "../../system/configuration.ts";
import { defineCommand } from "../cli/command.ts";
import { warnOfRefusals } from "./refusals.ts";

export const command = defineCommand({
  summary: "Let every pod through unchanged; works with the webhook dead",
  examples: [["In an emergency", "kubectl app webhook pause"]],
  flags: {},
  async run(_args, session) {
    const cluster = await session.cluster();
    // First, so that the pause never waits for the audit below.
    await setPaused(cluster.client, true);
    session.stdout.line('paused: new pods get no defaults until "kubectl app webhook resume"');
    await warnOfRefusals(cluster, "served", session);
    return 0;
  },
});
