import { groupBy } from "../../shared/group-by.ts";
import type { WorkloadReport } from "../audit/finding.ts";
import type { WebhookStatus } from "../system/status.ts";
import { workloadName } from "./audit.ts";
import type { Output } from "./output.ts";
import { table } from "./table.ts";

export const RESTART_NOTE = "Running pods change only when they restart.";

export function webhookStatusJson(status: WebhookStatus): object {
  const { healthy, paused, certificateExpires, caExpires, namespaces } = status;
  const checks = status.checks.map(({ fix, ...check }) => ({ ...check, mend: fix }));
  return { healthy, paused, certificateExpires, caExpires, namespaces, checks };
}

export function printWebhookStatus({ checks, healthy, paused, isRefusingPods }: WebhookStatus, stdout: Output): void {
  stdout.line(table([["LINK", "STATE", "DETAIL"], ...checks.map(({ name, state, detail }) => [name, state, detail])]));
  const broken = checks.filter(({ state }) => state === "broken");
  // A pause is listed first, but any fault behind it has to be fixed before resuming, so that advice comes first.
  const advised = healthy ? checks.filter(({ fix }) => fix) : broken.slice(0, paused ? 2 : 1).reverse();
  if (advised.length > 0) stdout.line();
  for (const { name, state, fix } of advised) {
    stdout.line(`${name} (${state}): ${fix}`, healthy ? stdout.colors.yellow : stdout.colors.red);
  }
  if (isRefusingPods) stdout.line("pods are being refused; to let them through meanwhile: kubectl app webhook pause");
}

/** For the commands that switch the webhook off. */
export function refusalWarning(dependent: WorkloadReport[]): string {
  const lines = [...groupBy(dependent, ({ namespace }) => namespace)].map(([namespace, reports]) => {
    // A Pod here was made by an operator, and there is no telling what it looked like before the webhook changed it.
    const names = reports.map((report) => `${workloadName(report)}${report.kind === "Pod" ? " (probably)" : ""}`);
    return `  ${namespace}: ${names.join(", ")}`;
  });
  return [
    "without the webhook, Pod Security or a quota refuses the next pod of these workloads. Running pods stay.",
    ...lines,
    "For Pod Security, lower the level meanwhile: kubectl label --overwrite namespace NAME pod-security.kubernetes.io/enforce=baseline",
  ].join("\n");
}
