import { labelOf } from "../../shared/kube/objects.ts";
import { Failure, InputError } from "../app/errors.ts";
import { noSuchApp } from "../inventory/apps.ts";
import { readState } from "../inventory/state-secret.ts";
import { holdsData } from "../plan/removals.ts";
import type { Plan } from "../plan/step.ts";
import { deleteApp, planDelete } from "../release/delete.ts";
import { reportDelete } from "../report/outcome.ts";
import { reportPlan } from "../report/plan.ts";
import { withProgress } from "../report/progress.ts";
import { ownerNamed } from "./cli/app-arguments.ts";
import { defineCommand } from "./cli/command.ts";
import { confirm } from "./cli/confirm.ts";
import { HOOKS, LOCKED_FLAGS } from "./cli/flags.ts";
import type { CommandSession } from "./cli/session.ts";

async function confirmPurge({ owner, removals }: Plan, session: CommandSession): Promise<void> {
  const data = removals.filter(({ action, live }) => action === "prune" && holdsData(live));
  if (data.length === 0) return;
  session.stderr.line(
    `This deletes data for good:\n${data.map(({ ref }) => `  ${labelOf(ref, owner.namespace)}`).join("\n")}`,
  );
  if (!(await confirm(session))) throw new Failure("nothing was deleted");
}

export const command = defineCommand({
  usage: "NAME",
  summary: "Delete an app, and keep its data",
  examples: [
    ["Delete all but volumes, namespaces, CRDs and generated secrets", "kubectl app delete shop"],
    ["Delete those too", "kubectl app delete shop --purge"],
  ],
  flags: {
    purge: { type: "boolean", describe: "Also delete volumes, namespaces, CRDs and generated secrets" },
    orphan: { type: "boolean", describe: "Forget the app and delete none of its objects" },
    yes: { type: "boolean", short: "y", describe: "Do not ask before --purge deletes data" },
    ignoreNotFound: { type: "boolean", describe: "Succeed if there is no such app" },
    ...LOCKED_FLAGS,
    ...HOOKS,
  },
  completes: "app",
  async run(args, session) {
    if (args.purge && args.orphan) throw new InputError("--purge deletes everything and --orphan nothing; choose one");
    const owner = await ownerNamed(args.positionals[0], session);
    const cluster = await session.cluster();
    if (args.dryRun) {
      const stored = await readState(cluster.client, owner);
      if (stored) return reportPlan(await planDelete(cluster, stored, args), session, args.output, "deleted");
    } else {
      const asks = args.purge && !args.yes && session.stdin.isTTY;
      const approve = asks ? (plan: Plan): Promise<void> => confirmPurge(plan, session) : undefined;
      const outcome = await withProgress(session, owner.namespace, (emit) =>
        deleteApp(cluster, owner, { ...args, approve, signal: session.interruption(), emit }),
      );
      if (outcome) return reportDelete(outcome, session, args.output);
    }
    if (args.ignoreNotFound) return 0;
    throw await noSuchApp(cluster.client, owner);
  },
});
