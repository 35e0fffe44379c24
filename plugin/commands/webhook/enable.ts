import { messageOf } from "../../../shared/kube/errors.ts";
import { auditCluster } from "../../audit/audit.ts";
import { risksText } from "../../report/audit.ts";
import { RESTART_NOTE } from "../../report/webhook.ts";
import { warnUnlessServing } from "../../system/configuration.ts";
import { chooseNamespaces, setServed, withoutNeverServed } from "../../system/namespaces.ts";
import { defineCommand } from "../cli/command.ts";
import { NAMESPACE_FLAGS } from "../cli/flags.ts";

export const command = defineCommand({
  usage: "[NAMESPACE...]",
  summary: "Give the new pods of namespaces the defaults",
  examples: [
    ["Serve two namespaces", "kubectl app webhook enable shop billing"],
    ["See what it would mean for production", "kubectl app webhook enable -l tier=production --dry-run"],
  ],
  flags: NAMESPACE_FLAGS,
  completes: "namespace",
  async run(args, session) {
    const cluster = await session.cluster();
    const names = withoutNeverServed(await chooseNamespaces(cluster.client, args), args, session);
    await auditCluster(cluster, names, { policy: [], asIfServed: true }, session).then(
      (audit) => session.stdout.line(risksText(audit, names.length > 1)),
      (error) => session.warn(`could not audit the workloads: ${messageOf(error)}`),
    );
    for (const name of names) {
      await setServed(cluster.client, name, true, args.dryRun);
      session.stdout.line(`namespace/${name} enabled${args.dryRun ? " (dry run)" : ""}`);
    }
    session.stdout.line(RESTART_NOTE);
    await warnUnlessServing(cluster.client, session);
    return 0;
  },
});
