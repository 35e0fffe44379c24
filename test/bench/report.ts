import { availableParallelism, cpus, totalmem } from "node:os";
import { binary, offline, ok, run } from "../harness/index.ts";
import { type Figure, isMet, median, ratiosOf } from "./rounds.ts";

export const COLUMNS = ["Measure", "kubectl-app", "Beside", "Ratio (range)", "Target", "Met"];

export const amount = (values: number[], unit: string): string =>
  `${Math.round(median(values)).toLocaleString("en")} ${unit}`;

export function targetOf({ target, peer, unit }: Figure): string {
  if (!target) return "";
  return `${"atMost" in target ? `≤ ${target.atMost}` : `≥ ${target.atLeast}`}${peer ? "×" : ` ${unit}`}`;
}

export function rowOf(figure: Figure): string[] {
  const { what, unit, ours, peer } = figure;
  const ratios = ratiosOf(figure);
  const range = ratios.length > 1 ? ` (${Math.min(...ratios).toFixed(2)}–${Math.max(...ratios).toFixed(2)})` : "";
  const beside = peer
    ? [`${peer.name}: ${amount(peer.values, unit)}`, `${median(ratios).toFixed(2)}×${range}`]
    : ["", ""];
  return [what, amount(ours, unit), ...beside, targetOf(figure), figure.target ? (isMet(figure) ? "yes" : "NO") : ""];
}

export async function machine(): Promise<string> {
  const kubernetes = (await ok(run(await binary("kube-apiserver"), ["--version"]))).trim();
  const helm = /v[\d.]+/.exec(await ok(offline.helm("version --short")))?.[0];
  const hardware = `${availableParallelism()} cores (${cpus()[0]?.model}), ${Math.round(totalmem() / 2 ** 30)} GiB`;
  return `${hardware}; Node ${process.version}, ${kubernetes}, Helm ${helm}`;
}
