import { applyDefaults } from "../../shared/defaults/apply-defaults.ts";
import { ENFORCE } from "../../shared/defaults/context.ts";
import { InputError } from "../app/errors.ts";
import { readStdin } from "../input/read.ts";
import type { DefaultedTemplate } from "../render/defaults.ts";
import { isWorkload, renderApp } from "../render/render-app.ts";
import { printForHelm } from "../report/helm.ts";
import { defineCommand } from "./cli/command.ts";
import { objectsForTool, RENDER_FLAGS, recordingWarnings, renderOptionsOf } from "./cli/rendering.ts";

const NOT_TOLD = "Helm does not tell a post-renderer the release's namespace";
const PASS_IT = "add --post-renderer-args=--namespace=NAMESPACE";

/** Whether the pod's profile depends on the namespace's Pod Security level, and no file gave that level. */
function restsOnLevel({ template, context, result }: DefaultedTemplate): boolean {
  const labels = context.namespace?.metadata?.labels;
  if (labels?.[ENFORCE] !== undefined || result.profile !== "baseline") return false;
  const namespace = { metadata: { labels: { ...labels, [ENFORCE]: "restricted" } } };
  return applyDefaults(template, { ...context, namespace }).profile !== result.profile;
}

export const command = defineCommand({
  usage: "[NAME]",
  summary: "Render standard input as Helm's post-renderer",
  examples: [
    [
      "See what Helm would install",
      "helm template shop ./chart -n shop | kubectl app post-render -n shop --from-cluster",
    ],
  ],
  flags: RENDER_FLAGS,
  async run(args, commandSession) {
    const session = recordingWarnings(commandSession);
    const { namespace = "default", fromCluster } = args;
    const documents = await readStdin(session);
    if (!args.namespace) {
      if (fromCluster) throw new InputError(`--from-cluster needs --namespace: ${NOT_TOLD}; ${PASS_IT}`);
      if (documents.some(isWorkload)) throw new InputError(`a Workload needs --namespace: ${NOT_TOLD}; ${PASS_IT}`);
      if (args.policy.length > 0) session.warn(`${NOT_TOLD}, so policies are matched against "default"; ${PASS_IT}`);
    }
    const howToName = "give the app's name with --post-renderer-args=NAME";
    const options = { ...renderOptionsOf(args), namespace, allowsRepeats: true, howToName };
    const rendered = await renderApp(documents, options, session);
    const objects = objectsForTool(rendered, args.includeSecrets, session);
    if (!fromCluster && rendered.workloads.some(({ templates }) => templates.some(restsOnLevel))) {
      session.warn(
        "the namespace's Pod Security level is not known, so pods get the profile baseline; pass --namespace with --from-cluster, or --profile",
      );
    }
    await printForHelm(objects, [...session.warnings], commandSession);
    return 0;
  },
});
