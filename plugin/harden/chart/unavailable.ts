import type { Grant } from "../search/need.ts";
import type { Demand } from "./demands.ts";
import type { Gap, GapCause } from "./gap.ts";
import type { Key } from "./key.ts";
import { isSameSlot, type PodOrContainer } from "./pods.ts";

type Field = Grant["field"];

/** The need behind a demand, if the search might find a way round it. */
function needBehind(demand: Demand): Field | undefined {
  if (demand.type === "variable") return "env";
  if (demand.type === "copy") return "writableCopy";
  if (demand.type === "scratch") return demand.setting === "scratch" ? "writable" : undefined;
  return ({ "securityContext.sysctls": "lowPorts", "securityContext.fsGroup": "fsGroup" } as const)[
    demand.field as string
  ];
}

function isOwnFault({ cause }: Gap): boolean {
  return cause.type !== "incomplete" && cause.type !== "withheld";
}

/** Whether a second search could help: a container lacks a key for some need, but its user can be set. */
export function isWorthAnotherSearch(gaps: readonly Gap[], pod: number): boolean {
  const own = gaps.filter((gap) => gap.demand.pod === pod && isOwnFault(gap));
  const withoutUser = own.flatMap(({ demand }) => (demand.field.endsWith(".runAsUser") ? demand.owners : []));
  return own.some(({ demand }) => needBehind(demand) && demand.owners.some((owner) => !withoutUser.includes(owner)));
}

/** The kinds of need that the chart has no key for in this container, or whose key turned out to be unusable. */
export function unavailableTo(
  { pod, container }: Required<PodOrContainer>,
  keys: readonly Key[],
  barred: ReadonlyMap<Key, GapCause>,
  gaps: readonly Gap[],
): Field[] {
  const keysFor = (field: string, holder?: string): Key[] =>
    keys.filter(
      (key) => !barred.has(key) && key.reach.some((slot) => isSameSlot(slot, { pod, container: holder, field })),
    );
  const hasScratch = keysFor("volumes").length > 0 && keysFor("volumeMounts", container).length > 0;
  const available = {
    writable: hasScratch,
    writableCopy: hasScratch && keysFor("initContainers").some(({ images }) => images),
    env: keysFor("env", container).length > 0,
    lowPorts: keysFor("securityContext.sysctls").length > 0,
    fsGroup: keysFor("securityContext.fsGroup").length > 0,
  };
  const failed = gaps.filter(
    (gap) => gap.demand.pod === pod && gap.demand.owners.includes(container) && isOwnFault(gap),
  );
  return (Object.keys(available) as (keyof typeof available)[]).filter(
    (field) => !available[field] || failed.some(({ demand }) => needBehind(demand) === field),
  );
}
