import { parseSecretKey } from "../../app/secret-key.ts";
import { rotationRequest } from "../../release/rotate.ts";
import { ownerNamed } from "../cli/app-arguments.ts";
import { defineCommand } from "../cli/command.ts";
import { ROLLOUT_FLAGS } from "../cli/flags.ts";
import { deployAndReport } from "../release.ts";

export const command = defineCommand({
  usage: "NAME SECRET/KEY",
  summary: "Generate a value anew and replace the pods that read it, as a revision",
  examples: [["After a session key has leaked", "kubectl app secret rotate shop api-auth/session-key"]],
  flags: ROLLOUT_FLAGS,
  completes: "app",
  async run(args, session) {
    const [name, address = ""] = args.positionals;
    const wanted = parseSecretKey(address);
    return deployAndReport(rotationRequest(await ownerNamed(name, session), wanted), args, session);
  },
});
