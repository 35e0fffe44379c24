import { InputError } from "../app/errors.ts";
import { requireApp } from "../inventory/apps.ts";
import { openRevision } from "../inventory/revisions.ts";
import { previewRelease } from "../release/prepare.ts";
import { applyRequest } from "../release/request.ts";
import { loadAppWithLiveValues } from "../render/unset-variables.ts";
import { reportDiff, reportRevisionDiff } from "../report/diff.ts";
import { ownerNamed, parseRevision } from "./cli/app-arguments.ts";
import { defineCommand } from "./cli/command.ts";
import { ADOPT, APP_FLAGS, JSON_OUTPUT } from "./cli/flags.ts";

export const command = defineCommand({
  usage: "[NAME]",
  summary: "Show what apply would change; exit 0 if nothing, 1 if something, 2 on an error",
  examples: [
    ["Review a change", "kubectl app diff shop -f manifests/"],
    ["See what has changed since revision 3", "kubectl app diff shop --revision 3"],
  ],
  flags: {
    ...APP_FLAGS,
    ...ADOPT,
    revision: {
      type: "list",
      describe: "A revision to compare with the current one, in place of files; give two to compare those",
    },
    ...JSON_OUTPUT,
  },
  completes: "app",
  failureCode: 2,
  async run(args, session) {
    const [name] = args.positionals;
    if (args.revision.length > 0) {
      const hasInput = args.kustomize || [args.filename, args.image, args.set].flat().length > 0;
      if (hasInput) throw new InputError("--revision compares what is stored, so it takes no input");
      const [from, to, ...more] = args.revision.map(parseRevision);
      if (name === undefined) throw new InputError("--revision needs the app's NAME");
      if (more.length > 0) throw new InputError("give --revision once or twice");
      const owner = await ownerNamed(name, session);
      const { client } = await session.cluster();
      const stored = await requireApp(client, owner);
      const revisions = await Promise.all([openRevision(client, stored, from), openRevision(client, stored, to)]);
      return reportRevisionDiff(revisions, session, args.output);
    }
    const app = await loadAppWithLiveValues(name, args, session);
    const options = { adopt: args.adopt, pruneRelease: args.pruneRelease, createNamespace: true };
    const plan = await previewRelease(await session.cluster(), applyRequest(app), options);
    return reportDiff(plan, session, args.output);
  },
});
