import { deadlineIn } from "../../shared/duration.ts";
import { Failure, InputError } from "../app/errors.ts";
import { followApp } from "../health/observation.ts";
import { readStatus } from "../health/status.ts";
import type { WaitResult } from "../health/wait.ts";
import { waitForApp } from "../health/wait-for-app.ts";
import { withProgress } from "../report/progress.ts";
import { createStatusPrinter } from "../report/status.ts";
import { ownerNamed } from "./cli/app-arguments.ts";
import { defineCommand } from "./cli/command.ts";
import { JSON_OUTPUT, ROLLOUT_FLAGS } from "./cli/flags.ts";

export const command = defineCommand({
  usage: "NAME",
  summary: "Show an app's health, pods, claims and addresses, and the cause of any trouble",
  examples: [
    ["See how an app is doing", "kubectl app status shop"],
    ["Follow a rollout", "kubectl app status shop --watch"],
    ["Gate a pipeline on an apply that did not wait", "kubectl app status shop --wait --timeout 10m"],
  ],
  flags: {
    watch: { type: "boolean", short: "w", describe: "Go on showing each change" },
    wait: { type: "boolean", describe: "First wait as apply does, and exit 1 unless the app is ready" },
    timeout: { type: "duration", default: "5m", describe: "How long --wait waits; 0 is for ever" },
    failFast: ROLLOUT_FLAGS.failFast,
    ...JSON_OUTPUT,
  },
  completes: "app",
  async run({ positionals, watch, wait, timeout, failFast, output }, session) {
    if (watch && wait) throw new InputError("give either --watch, which never ends, or --wait");
    const owner = await ownerNamed(positionals[0], session);
    const cluster = await session.cluster();
    let end: WaitResult["end"] | undefined;
    if (wait) {
      const options = { deadline: deadlineIn(timeout), failFast, signal: session.interruption() };
      end = await withProgress(session, owner.namespace, (emit) => waitForApp(cluster, owner, { ...options, emit }));
    }
    const show = await createStatusPrinter(session, { watch, output });
    for await (const view of followApp(cluster, owner)) {
      for (const plural of view.forbidden) session.warn(`you may not list ${plural}, so this status cannot see them`);
      const status = await readStatus(cluster.client, view);
      show(status);
      if (end === "timeout") throw new Failure(`timed out waiting for ${owner.name} to be ready`);
      // The wait may have seen a Job succeed that is gone by now.
      const isStillReady = status.phase === "Ready" || (status.phase === "Unknown" && !view.outage);
      if (wait && (end !== "ready" || !isStillReady)) throw new Failure(`${owner.name} is not ready`);
      if (!watch) break;
    }
    return 0;
  },
});
