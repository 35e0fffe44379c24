import type { KubeObject } from "../../../shared/kube/objects.ts";
import { InputError } from "../../app/errors.ts";
import type { Session } from "../../app/session.ts";
import { printedObjects, refuseGeneratedSecrets } from "../../render/printed.ts";
import { type Rendered, type RenderOptions, warnAboutDefaults } from "../../render/render-app.ts";
import type { Args, Flags } from "./command.ts";
import { APP_FLAGS, DEFAULTS_FLAGS, TOOLS_IMAGE } from "./flags.ts";

/** For `render`, and for the commands through which Helm and kustomize render. */
export const RENDER_FLAGS = {
  ...TOOLS_IMAGE,
  image: APP_FLAGS.image,
  set: APP_FLAGS.set,
  ...DEFAULTS_FLAGS,
  defaults: { type: "boolean", default: true, describe: "Leave the defaults to the webhook" },
  includeSecrets: {
    type: "boolean",
    describe: "Also print the Secrets that Workloads take from files and the environment",
  },
} satisfies Flags;

export function renderOptionsOf(args: Args<typeof RENDER_FLAGS>): Omit<RenderOptions, "namespace"> {
  const { image, set, toolsImage, policy, profile, fromCluster, defaults, includeSecrets: credentials } = args;
  if (!defaults && (policy.length > 0 || profile)) {
    throw new InputError("--no-defaults leaves nothing for --policy or --profile to do; drop one of them");
  }
  const [name] = args.positionals;
  return { name, image, set, toolsImage, policy, profile, fromCluster, defaults, credentials };
}

/** A session whose warnings are also kept, for a tool that may not show our stderr. */
export function recordingWarnings(session: Session): Session & { warnings: Set<string> } {
  const warnings = new Set<string>();
  const warn = (text: string): void => {
    warnings.add(text);
    session.warn(text);
  };
  return { ...session, warn, warnings };
}

/** What is handed back to Helm or kustomize. */
export function objectsForTool(rendered: Rendered, includeSecrets: boolean, session: Session): KubeObject[] {
  refuseGeneratedSecrets(rendered);
  warnAboutDefaults(rendered, session);
  const { objects, leftOut } = printedObjects(rendered, includeSecrets);
  for (const note of leftOut) session.warn(note);
  return objects;
}
