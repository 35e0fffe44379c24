import { rollbackRequest } from "../release/request.ts";
import { ownerNamed, parseRevision } from "./cli/app-arguments.ts";
import { defineCommand } from "./cli/command.ts";
import { HOOKS, ROLLOUT_FLAGS } from "./cli/flags.ts";
import { deployAndReport } from "./release.ts";

export const command = defineCommand({
  usage: "NAME [REVISION]",
  summary: "Go back to an earlier revision: by default, the previous one that did not fail",
  examples: [
    ["Undo the last change", "kubectl app rollback shop"],
    ["See what going back to revision 3 would do", "kubectl app rollback shop 3 --dry-run"],
  ],
  flags: { ...ROLLOUT_FLAGS, ...HOOKS },
  completes: "app",
  async run(args, session) {
    const [name, revision] = args.positionals;
    const number = parseRevision(revision);
    return deployAndReport(rollbackRequest(await ownerNamed(name, session), number), args, session);
  },
});
