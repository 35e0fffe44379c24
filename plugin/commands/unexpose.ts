import { unexposed } from "../workload/exposure.ts";
import { defineCommand } from "./cli/command.ts";
import { ROLLOUT_FLAGS } from "./cli/flags.ts";
import { editAndReport } from "./release.ts";

export const command = defineCommand({
  usage: "NAME[/SERVICE]",
  summary: "Remove an app's Ingresses and HTTPRoutes, or those of one Service, as a revision",
  examples: [["Take an app off the outside network", "kubectl app unexpose shop"]],
  flags: ROLLOUT_FLAGS,
  completes: "app",
  async run(args, session) {
    return editAndReport(args, session, (app, service) => ({
      description: `unexpose ${service ?? app.name}`,
      objects: unexposed(app, service),
    }));
  },
});
