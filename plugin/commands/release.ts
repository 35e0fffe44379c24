import { parseAddress } from "../app/address.ts";
import type { App } from "../app/app.ts";
import { deploy } from "../release/deploy.ts";
import { type PrepareOptions, previewRelease } from "../release/prepare.ts";
import { type EditedApp, editRequest, type ReleaseRequest } from "../release/request.ts";
import { reportOutcome } from "../report/outcome.ts";
import { reportPlan } from "../report/plan.ts";
import { withProgress } from "../report/progress.ts";
import { ownerNamed } from "./cli/app-arguments.ts";
import type { Args } from "./cli/command.ts";
import type { ROLLOUT_FLAGS } from "./cli/flags.ts";
import type { CommandSession } from "./cli/session.ts";

/** How every command that makes a revision ends: deploy it, or only plan it, and report. Returns the exit code. */
export async function deployAndReport(
  request: ReleaseRequest,
  args: Args<typeof ROLLOUT_FLAGS> & PrepareOptions,
  session: CommandSession,
): Promise<number> {
  const cluster = await session.cluster();
  if (args.dryRun) return reportPlan(await previewRelease(cluster, request, args), session, args.output);
  const outcome = await withProgress(session, request.owner.namespace, (emit) =>
    deploy(cluster, request, { ...args, signal: session.interruption(), emit }),
  );
  return reportOutcome(outcome, session, args.output);
}

/** A quick change, such as `scale`: deploys what `edit` makes of the stored app that NAME[/WORKLOAD] means. */
export async function editAndReport(
  args: Args<typeof ROLLOUT_FLAGS>,
  session: CommandSession,
  edit: (app: App, workload: string | undefined) => EditedApp | Promise<EditedApp>,
): Promise<number> {
  const { name, workload } = parseAddress(args.positionals[0] ?? "");
  const request = editRequest(await ownerNamed(name, session), (app) => edit(app, workload));
  return deployAndReport(request, args, session);
}
