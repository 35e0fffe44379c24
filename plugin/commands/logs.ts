import { ApiError, hasStatus, messageOf } from "../../shared/kube/errors.ts";
import { isKind } from "../../shared/kube/objects.ts";
import { parseAddress, pickWorkloads } from "../app/address.ts";
import { Failure, InputError } from "../app/errors.ts";
import { type Mask, maskerFor } from "../app/mask.ts";
import { templateOf } from "../app/templates.ts";
import { hasHealth } from "../health/assess.ts";
import { type LogOptions, type LogSource, logSourcesOf, readLog } from "../health/logs.ts";
import { followApp } from "../health/observation.ts";
import { podsOf } from "../health/snapshot.ts";
import { ownerOf } from "../inventory/owner.ts";
import { printable } from "../report/output.ts";
import { defineCommand } from "./cli/command.ts";

export const command = defineCommand({
  usage: "NAME[/WORKLOAD]",
  summary: "Print the logs of all of an app's pods",
  examples: [
    ["Follow every pod, new ones too", "kubectl app logs shop --follow"],
    ["See why one workload crashed", "kubectl app logs shop/web --previous --tail 50"],
  ],
  flags: {
    follow: { type: "boolean", short: "f", describe: "Go on printing, and pick up new pods" },
    previous: { type: "boolean", short: "p", describe: "Print each container's run before its last restart" },
    container: { type: "string", short: "c", describe: "Only containers of this name" },
    tail: { type: "integer", describe: "Only each container's last lines" },
    since: { type: "duration", describe: "Only lines newer than this" },
    timestamps: { type: "boolean", describe: "Print each line's time" },
  },
  completes: "app",
  async run(args, session) {
    const [address = ""] = args.positionals;
    const { name, workload } = parseAddress(address);
    const { follow, previous, container } = args;
    if (follow && previous) throw new InputError("--previous prints runs that have ended, which cannot be followed");
    const { stdout, stderr } = session;
    const { cyan, magenta, green, yellow, blue } = stdout.colors;
    const paints = [cyan, magenta, green, yellow, blue];
    const cluster = await session.cluster();
    const seen = new Set<string>();
    let failed = false;

    async function print(source: LogSource, options: LogOptions, mask: Mask): Promise<void> {
      const prefix = paints[seen.size % paints.length]?.(`[${source.pod}/${source.container}]`);
      seen.add(source.id);
      try {
        await readLog(cluster.client, source, options, (time, text) =>
          stdout.write(`${prefix} ${printable(`${args.timestamps ? `${time} ` : ""}${mask(text)}`)}\n`),
        );
      } catch (error) {
        // A pod may go, or restart, between being listed and being read.
        failed ||= !(error instanceof ApiError) || !hasStatus(error, 400, 404);
        session.warn(`no log of ${source.pod}/${source.container}: ${messageOf(error)}`);
      }
    }

    let options: LogOptions = args;
    const owner = ownerOf({ name, namespace: cluster.namespace });
    const views = followApp(cluster, owner, (entry) => hasHealth(entry) || isKind(entry, "Secret"));
    for await (const { observation, snapshot, forbidden } of views) {
      if (forbidden.includes("pods")) throw new Failure(`you may not list the pods of ${name}`);
      const workloads = observation.watchable.map(({ object }) => object).filter(templateOf);
      const sources = pickWorkloads(workloads, name, workload)
        .flatMap((object) => podsOf(object, snapshot))
        .flatMap((pod) => logSourcesOf(pod, previous))
        .filter((source) => !seen.has(source.id) && (container ?? source.container) === source.container);
      const mask = maskerFor(observation.secrets);
      if (!follow) {
        const none = container ? `no container named ${container}` : "no container";
        if (sources.length === 0) stderr.line(`${none} of ${address} has ${previous ? "restarted" : "started"}`);
        for (const source of sources) await print(source, options, mask);
        break;
      }
      for (const source of sources) void print(source, options, mask);
      // Containers that start from now on are printed from their first line, whatever `--tail` and `--since` say.
      options = { follow, previous };
    }
    return Number(failed);
  },
});
