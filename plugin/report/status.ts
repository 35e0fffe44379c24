import { toJson } from "../../shared/json.ts";
import { labelOf, type Ref } from "../../shared/kube/objects.ts";
import type { AppStatus } from "../health/status.ts";
import type { AppSummary } from "../health/summaries.ts";
import { describeHolder } from "../inventory/state.ts";
import { diagnosisLines } from "./changes.ts";
import { type Colors, createLiveView, printable, type Terminal } from "./output.ts";
import { table } from "./table.ts";

const PHASE_COLORS = {
  Ready: "green",
  Degraded: "red",
  Provisioning: "yellow",
  Upgrading: "yellow",
  Unknown: "yellow",
} as const;

/** "45s", "12m", "3h", "20d". */
function ageOf(time: string | undefined): string {
  const seconds = Math.max(0, Math.floor((Date.now() - Date.parse(time ?? "")) / 1000));
  if (seconds < 120) return `${seconds}s`;
  if (seconds < 7200) return `${Math.floor(seconds / 60)}m`;
  return seconds < 172_800 ? `${Math.floor(seconds / 3600)}h` : `${Math.floor(seconds / 86_400)}d`;
}

/** Ready to write: printable, and coloured. */
function statusText(status: AppStatus, colors: Colors): string {
  const { app, namespace, phase, revision, lock, objects, pods, claims, addresses, causes, warnings } = status;
  const paint = colors[PHASE_COLORS[phase]];
  const label = (object: Ref): string => labelOf(object, namespace);
  const section = (header: string[], rows: string[][]): string[] =>
    rows.length > 0 ? [printable(table([header, ...rows]))] : [];
  const objectRows = objects.map(({ object, summary }) => [label(object), summary]);
  const podRows = pods.map((pod) => [
    pod.name,
    `${pod.ready}/${pod.containers}`,
    pod.status,
    `${pod.restarts}`,
    ageOf(pod.created),
  ]);
  const claimRows = claims.map(({ name, status, size, storageClass = "" }) => [name, status, size, storageClass]);
  const addressRows = addresses.map(({ object, address }) => [label(object), address]);
  const locked = lock ? printable(`\nlocked by ${describeHolder(lock)}`) : "";
  const warned = warnings.map((warning) => `Warning: ${warning}`).join("\n");
  return [
    `${app} in ${namespace} is ${colors.bold(paint(phase))}, at revision ${revision}${locked}`,
    ...section(["OBJECT", "STATE"], objectRows),
    ...section(["POD", "READY", "STATUS", "RESTARTS", "AGE"], podRows),
    ...section(["CLAIM", "STATUS", "SIZE", "CLASS"], claimRows),
    ...section(["REACHED THROUGH", "ADDRESS"], addressRows),
    ...causes.map((cause) => colors.red(printable(diagnosisLines(label(cause.object), cause)))),
    ...(warned ? [colors.yellow(printable(warned))] : []),
  ].join("\n\n");
}

export function listText(apps: AppSummary[], withNamespace: boolean): string {
  const rows = apps.map(({ namespace, app, phase, readyWorkloads, workloads, revision, updated }) => [
    namespace,
    app,
    phase,
    `${readyWorkloads}/${workloads}`,
    `${revision}`,
    `${ageOf(updated)} ago`,
  ]);
  const header = ["NAMESPACE", "NAME", "STATUS", "READY", "REVISION", "UPDATED"];
  return table([header, ...rows].map((row) => row.slice(withNamespace ? 0 : 1)));
}

/** Returns a function that prints a status if it differs from the last, or redraws it on a watching terminal. */
export async function createStatusPrinter(
  { stdout }: Terminal,
  { watch, output }: { watch: boolean; output?: string },
): Promise<(status: AppStatus) => void> {
  const view = watch && stdout.isTerminal && !output ? await createLiveView(stdout) : undefined;
  let last: string | undefined;
  return (status) => {
    const now = toJson(status);
    if (view) view.show(statusText(status, stdout.colors));
    else if (now !== last && output === "json") stdout.json(status);
    else if (now !== last) stdout.write(`${last ? "\n---\n" : ""}${statusText(status, stdout.colors)}\n`);
    last = now;
  };
}
