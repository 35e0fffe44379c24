import { labelOf } from "../../shared/kube/objects.ts";
import type { AppStatus } from "../health/app-status.ts";
import { describeHolder } from "../release/lock.ts";
import { ageOf } from "./age.ts";
import { diagnosisLines } from "./change.ts";
import { type Colors, printable } from "./output.ts";
import { table } from "./table.ts";

/** Ready to write: printable, and coloured. */
export function statusText(status: AppStatus, colors: Colors): string {
  const { app, namespace, phase, revision, lock, objects, pods, claims, addresses, causes, warnings } = status;
  const paint = { Ready: colors.green, Degraded: colors.red, Provisioning: colors.yellow, Upgrading: colors.yellow }[
    phase
  ];
  const section = (header: string[], rows: string[][]): string[] =>
    rows.length > 0 ? [printable(table([header, ...rows]))] : [];
  const podRows = pods.map((pod) => [
    pod.name,
    `${pod.ready}/${pod.containers}`,
    pod.status,
    `${pod.restarts}`,
    ageOf(pod.created),
  ]);
  return [
    `${app} in ${namespace} is ${colors.bold(paint(phase))}, at revision ${revision}${lock ? printable(`\nlocked by ${describeHolder(lock)}`) : ""}`,
    ...section(
      ["OBJECT", "STATE"],
      objects.map(({ object, summary }) => [labelOf(object, namespace), summary]),
    ),
    ...section(["POD", "READY", "STATUS", "RESTARTS", "AGE"], podRows),
    ...section(
      ["CLAIM", "STATUS", "SIZE", "CLASS"],
      claims.map(({ name, status, size, storageClass = "" }) => [name, status, size, storageClass]),
    ),
    ...section(
      ["REACHED THROUGH", "ADDRESS"],
      addresses.map(({ object, address }) => [labelOf(object, namespace), address]),
    ),
    ...causes.map((cause) => colors.red(printable(diagnosisLines(labelOf(cause.object, namespace), cause)))),
    ...(warnings.length > 0
      ? [colors.yellow(printable(warnings.map((warning) => `Warning: ${warning}`).join("\n")))]
      : []),
  ].join("\n\n");
}
