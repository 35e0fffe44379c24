import { InputError } from "../../app/errors.ts";
import { requestRotation, waitForNewCa, waitForOldCaToGo } from "../../system/rotation.ts";
import { defineCommand } from "../cli/command.ts";

export const command = defineCommand({
  summary: "Replace the CA now, and stop trusting the old one",
  examples: [["After a key may have leaked", "kubectl app webhook rotate"]],
  flags: {
    grace: { type: "duration", default: "30s", describe: "How long the old CA stays trusted" },
    wait: { type: "boolean", default: true, describe: "Return once the new CA is in use, before the old is dropped" },
    timeout: { type: "duration", default: "30s", isPerStep: true, describe: "How long to wait for a replica to act" },
  },
  async run({ grace, wait, timeout }, session) {
    if (grace < 1000) {
      throw new InputError("--grace must be at least 1s: API servers need a moment to learn of a new CA");
    }
    const { client } = await session.cluster();
    const old = await requestRotation(client, grace);
    await waitForNewCa(client, old, timeout);
    session.stdout.line(`a new CA is in use; the old one is dropped in ${grace / 1000}s`);
    if (!wait) return 0;
    await waitForOldCaToGo(client, old, grace + timeout);
    session.stdout.line("the old CA is no longer trusted");
    return 0;
  },
});
