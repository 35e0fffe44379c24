import type { Cluster } from "../../../shared/kube/cluster.ts";
import { startClock } from "../../../shared/kube/timing.ts";
import { inParallel } from "../../../shared/parallel.ts";
import { InputError, isExpected } from "../../app/errors.ts";
import { listApps, requireApp } from "../../inventory/apps.ts";
import type { Owner } from "../../inventory/owner.ts";
import { refreshApp, waitForRolls } from "../../refresh/refresh.ts";
import type { RunOptions } from "../../release/run.ts";
import { withProgress } from "../../report/progress.ts";
import { type RefreshReport, reportRefresh } from "../../report/refresh.ts";
import { ownerNamed } from "../cli/app-arguments.ts";
import { defineCommand } from "../cli/command.ts";
import { LOCKED_FLAGS } from "../cli/flags.ts";
import { refreshUntilStopped } from "./watch.ts";

async function refreshAndWait(
  cluster: Cluster,
  owner: Owner,
  options: RunOptions & { dryRun: boolean },
): Promise<RefreshReport> {
  const report: RefreshReport = { owner };
  try {
    report.refreshed = await refreshApp(cluster, owner, options);
    const waits = options.wait && !options.dryRun && report.refreshed.rolled.length > 0;
    return waits ? { ...report, wait: await waitForRolls(cluster, report.refreshed, options) } : report;
  } catch (error) {
    // One app's trouble must not keep the others from being refreshed.
    if (!isExpected(error)) throw error;
    return { ...report, error };
  }
}

const { stealLock: _never, ...FLAGS } = LOCKED_FLAGS;

export const command = defineCommand({
  usage: "[NAME]",
  summary: "Renew certificates that are due, and restart workloads whose Secrets or ConfigMaps have changed",
  examples: [
    ["Do what is due for one app", "kubectl app refresh shop"],
    ["See what is due in a namespace", "kubectl app refresh --all --dry-run"],
    ["Go on doing so", "kubectl app refresh --all --watch"],
  ],
  flags: {
    all: { type: "boolean", describe: "Every app of the namespace" },
    watch: { type: "boolean", short: "w", describe: "Go on until stopped, and record what happens as Events" },
    ...FLAGS,
  },
  completes: "app",
  async run(args, session) {
    const [name] = args.positionals;
    if (args.all === (name !== undefined)) throw new InputError("name an app, or give --all, but not both");
    if (args.watch && (args.dryRun || args.output)) throw new InputError("--watch takes neither --dry-run nor -o");
    const cluster = await session.cluster();
    const { client, namespace } = cluster;
    const apps = args.all
      ? await listApps(client, namespace, session.warn)
      : [await requireApp(client, await ownerNamed(name, session))];
    if (args.watch) return refreshUntilStopped({ name, timeout: args.timeout }, session);

    const reports = await withProgress(session, namespace, (emit) => {
      const options = { ...args, emit, signal: session.interruption() };
      return inParallel(apps, ({ owner }) => {
        // Each app gets the whole timeout.
        startClock(client, args.timeout);
        return refreshAndWait(cluster, owner, options);
      });
    });
    return reportRefresh(reports, session, args);
  },
});
