import type { V1ResourceRequirements } from "@kubernetes/client-node";
import type { ContainerSpec } from "../schema/container.ts";
import { unlessEmpty } from "./object.ts";

function quantities(amounts: object): Record<string, string> | undefined {
  return unlessEmpty(Object.fromEntries(Object.entries(amounts).map(([name, amount]) => [name, String(amount)])));
}

/** CPU can be shared out when it runs short, so it gets no limit. Nothing else can. */
export function resourcesOf({ resources }: ContainerSpec): V1ResourceRequirements | undefined {
  const { requests, limits, ...short } = resources ?? {};
  const { cpu: _, ...limited } = short;
  return unlessEmpty({
    requests: quantities({ ...short, ...requests }),
    limits: quantities({ ...limited, ...limits }),
  });
}
