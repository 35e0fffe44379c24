import { type AppArgs, loadApp } from "../app/load.ts";
import { ownerOf } from "../plan/owner.ts";
import { releaseOf } from "../release/prepare.ts";
import type { Session } from "../session.ts";
import { type RolloutArgs, runRollout } from "./rollout.ts";

export interface ApplyArgs extends AppArgs, RolloutArgs {
  adopt: boolean;
  createNamespace: boolean;
}

export async function run(args: ApplyArgs, session: Session): Promise<number> {
  const app = await loadApp(args.positionals[0], args, session);
  return runRollout(ownerOf(app), async (state) => releaseOf(app, state), args, session);
}
