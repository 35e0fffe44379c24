import { DEPLOYMENTS, pathOf } from "../../../shared/kube/resources.ts";
import { REFRESHER } from "../../inventory/sources.ts";
import { applyRequest } from "../../release/request.ts";
import { refresherApp } from "../../system/refresher.ts";
import { defineCommand } from "../cli/command.ts";
import { ROLLOUT_FLAGS } from "../cli/flags.ts";
import { deployAndReport } from "../release.ts";

export const command = defineCommand({
  summary: "Run refresh --all --watch in the namespace, as an app; needs the admin role",
  examples: [["Keep the apps of a namespace right", "kubectl app refresh install -n shop"]],
  flags: {
    nodeImage: { type: "string", describe: "The stock Node.js image that runs it; by default the one that it has now" },
    imagePullSecret: { type: "list", describe: "A pull secret for that image" },
    ...ROLLOUT_FLAGS,
  },
  async run(args, session) {
    const { client, namespace } = await session.cluster();
    const installed = await client.get(pathOf(DEPLOYMENTS, namespace, REFRESHER));
    const app = await refresherApp(namespace, args, installed, session);
    return deployAndReport(applyRequest(app), { ...args, historyMax: args.historyMax ?? 2 }, session);
  },
});
