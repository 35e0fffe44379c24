import { deploy } from "../release/deploy.ts";
import { type PrepareOptions, previewRelease } from "../release/prepare.ts";
import type { ReleaseRequest } from "../release/request.ts";
import { reportOutcome } from "../report/outcome.ts";
import { reportPlan } from "../report/plan.ts";
import { withProgress } from "../report/progress.ts";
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
