import { parseAddress, pickWorkloads } from "../app/address.ts";
import type { App } from "../app/app.ts";
import { isRolling } from "../app/templates.ts";
import { Failure } from "../errors.ts";
import type { Edited } from "../release/edit.ts";
import type { Session } from "../session.ts";
import { type RolloutArgs, runEdit } from "./rollout.ts";

export function run(args: RolloutArgs, session: Session): Promise<number> {
  const { name, workload } = parseAddress(args.positionals[0] ?? "");

  function restart({ objects }: App): Edited {
    const rolling = objects.filter(isRolling);
    const picked = pickWorkloads(rolling, name, workload);
    if (picked.length === 0) throw new Failure(`${name} has no Deployment, StatefulSet or DaemonSet to restart`);
    return { description: workload ? `restart ${workload}` : "restart", objects, restart: picked };
  }

  return runEdit(name, restart, args, session);
}
