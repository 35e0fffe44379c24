import { parseAddress } from "../app/address.ts";
import type { App } from "../app/app.ts";
import { type EditedApp, editRequest } from "../release/request.ts";
import { unexposed } from "../workload/exposure.ts";
import { ownerNamed } from "./cli/app-arguments.ts";
import { defineCommand } from "./cli/command.ts";
import { ROLLOUT_FLAGS } from "./cli/flags.ts";
import { deployAndReport } from "./release.ts";

export const command = defineCommand({
  usage: "NAME[/SERVICE]",
  summary: "Remove an app's Ingresses and HTTPRoutes, or those of one Service, as a revision",
  examples: [["Take an app off the outside network", "kubectl app unexpose shop"]],
  flags: ROLLOUT_FLAGS,
  completes: "app",
  async run(args, session) {
    const { name, workload } = parseAddress(args.positionals[0] ?? "");
    const description = `unexpose ${workload ?? name}`;
    return deployAndReport(
      editRequest(
        await ownerNamed(name, session),
        (app: App): EditedApp => ({ description, objects: unexposed(app, workload) }),
      ),
      args,
      session,
    );
  },
});
