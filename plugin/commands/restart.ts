import { parseAddress, pickWorkloads } from "../app/address.ts";
import type { App } from "../app/app.ts";
import { Failure } from "../app/errors.ts";
import { isRolling } from "../app/templates.ts";
import { type EditedApp, editRequest } from "../release/request.ts";
import { ownerNamed } from "./cli/app-arguments.ts";
import { defineCommand } from "./cli/command.ts";
import { ROLLOUT_FLAGS } from "./cli/flags.ts";
import { deployAndReport } from "./release.ts";

export const command = defineCommand({
  usage: "NAME[/WORKLOAD]",
  summary: "Replace an app's pods and renew its certificates that are due, as a revision",
  examples: [["Restart one workload", "kubectl app restart shop/web"]],
  flags: ROLLOUT_FLAGS,
  completes: "app",
  async run(args, session) {
    const { name, workload } = parseAddress(args.positionals[0] ?? "");

    function restart({ objects }: App): EditedApp {
      const rolling = objects.filter(isRolling);
      const picked = pickWorkloads(rolling, name, workload);
      if (picked.length === 0) throw new Failure(`${name} has no Deployment, StatefulSet or DaemonSet to restart`);
      return { description: workload ? `restart ${workload}` : "restart", objects, restart: picked };
    }

    return deployAndReport(editRequest(await ownerNamed(name, session), restart), args, session);
  },
});
