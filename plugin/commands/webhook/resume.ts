import { setPaused } from "../../system/configuration.ts";
import { probeWebhook } from "../../system/probe.ts";
import { defineCommand } from "../cli/command.ts";

export const command = defineCommand({
  summary: "End a pause",
  examples: [["Once webhook status finds nothing else wrong", "kubectl app webhook resume"]],
  flags: {},
  async run(_args, session) {
    const { client } = await session.cluster();
    await setPaused(client, false);
    session.stdout.line("resumed: pods that were created during the pause get the defaults when they restart");
    const { problem } = await probeWebhook(client);
    if (problem)
      session.warn(`the webhook does not answer; pause it again, and see "webhook status": ${problem.message}`);
    return 0;
  },
});
