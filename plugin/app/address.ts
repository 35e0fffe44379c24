import type { KubeObject } from "../../shared/kube/objects.ts";
import { WORKLOAD } from "./app.ts";
import { didYouMean, InputError } from "./errors.ts";
import { checkAppName } from "./names.ts";

/** Reads "shop" or "shop/web". */
export function parseAddress(address: string): { name: string; workload?: string } {
  const [name = "", ...rest] = address.split("/");
  checkAppName(name);
  return { name, workload: rest.length > 0 ? rest.join("/") : undefined };
}

/** Those of `candidates` that a workload's name picks, or all of them without one. */
export function pickWorkloads(candidates: KubeObject[], app: string, workload: string | undefined): KubeObject[] {
  if (workload === undefined) return candidates;
  const picked = candidates.filter(({ kind, metadata: { name, annotations } }) =>
    [name, annotations?.[WORKLOAD], `${kind.toLowerCase()}/${name}`].includes(workload),
  );
  if (picked.length > 0) return picked;
  const names = [...new Set(candidates.map(({ metadata }) => metadata.annotations?.[WORKLOAD] ?? metadata.name ?? ""))];
  const fix = didYouMean(workload, names) || (names.length > 0 ? `; it works on ${names.join(", ")}` : "");
  throw new InputError(`${app} has no workload ${workload} that this command works on${fix}`);
}
