import { REFRESHER } from "../../inventory/sources.ts";
import { deleteApp } from "../../release/delete.ts";
import { reportDelete } from "../../report/outcome.ts";
import { withProgress } from "../../report/progress.ts";
import { ownerNamed } from "../cli/app-arguments.ts";
import { defineCommand } from "../cli/command.ts";
import { JSON_OUTPUT, LOCKED_FLAGS } from "../cli/flags.ts";

export const command = defineCommand({
  summary: "Remove the namespace's refresher",
  examples: [["Stop refreshing by itself", "kubectl app refresh uninstall -n shop"]],
  flags: { timeout: LOCKED_FLAGS.timeout, ...JSON_OUTPUT },
  async run({ timeout, output }, session) {
    const cluster = await session.cluster();
    const owner = await ownerNamed(REFRESHER, session);
    const outcome = await withProgress(session, owner.namespace, (emit) =>
      deleteApp(cluster, owner, { wait: true, timeout, emit, signal: session.interruption() }),
    );
    if (outcome) return reportDelete(outcome, session, output);
    if (output === "json")
      session.stdout.json({ app: REFRESHER, namespace: owner.namespace, result: "deleted", changes: [] });
    else session.stdout.line(`no refresher is installed in namespace ${owner.namespace}`);
    return 0;
  },
});
