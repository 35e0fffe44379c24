import { pickWorkloads } from "../app/address.ts";
import { Failure } from "../app/errors.ts";
import { isRolling } from "../app/templates.ts";
import { defineCommand } from "./cli/command.ts";
import { ROLLOUT_FLAGS } from "./cli/flags.ts";
import { editAndReport } from "./release.ts";

export const command = defineCommand({
  usage: "NAME[/WORKLOAD]",
  summary: "Replace an app's pods and renew its certificates that are due, as a revision",
  examples: [["Restart one workload", "kubectl app restart shop/web"]],
  flags: ROLLOUT_FLAGS,
  completes: "app",
  async run(args, session) {
    return editAndReport(args, session, ({ name, objects }, workload) => {
      const restart = pickWorkloads(objects.filter(isRolling), name, workload);
      if (restart.length === 0) throw new Failure(`${name} has no Deployment, StatefulSet or DaemonSet to restart`);
      return { description: workload ? `restart ${workload}` : "restart", objects, restart, renewCertificates: true };
    });
  },
});
