import type { V1Container, V1EnvVar, V1VolumeMount } from "@kubernetes/client-node";
import { containersOf, items } from "../../../shared/defaults/pod.ts";
import { hasVolume, realPath } from "../../../shared/defaults/volumes.ts";
import { OUR_VOLUMES } from "../../../shared/policy/policy.ts";
import type { PodTemplate } from "../../app/templates.ts";
import { isInside } from "../search/need.ts";
import {
  type Demand,
  demandsOf,
  effective,
  isInherited,
  isSameValue,
  requirementsOf,
  type Setting,
  type Wish,
} from "./demands.ts";
import type { Gap, GapCause } from "./gap.ts";
import { type Key, pathText, type Reached } from "./key.ts";
import { type ChartPod, fieldOf, isSameHolder, isSameSlot, type PodOrContainer, type Slot } from "./pods.ts";
import { foresee, type Write } from "./writes.ts";

// Chooses a key of the chart's values for each change that a pod needs. One key may reach several containers, so the
// value written to it has to suit them all.

interface Task {
  pods: readonly ChartPod[];
  keys: readonly Key[];
  /** The keys that must not be written, and why. */
  barred: ReadonlyMap<Key, GapCause>;
  wishes: readonly Wish[];
}

interface Draft extends Task {
  /** The demands of the settings that have not been given up. */
  demands: Demand[];
  /** The pods as the writes so far leave them. */
  expected: PodTemplate[];
  writes: Write[];
}

type DemandOf<Type> = Extract<Demand, { type: Type }>;

function isTried({ wishes }: Draft, pod: number): boolean {
  return wishes.some((wish) => wish.pod === pod);
}

function sharedWith(draft: Draft, key: Key, { pod, container }: PodOrContainer): GapCause {
  const workload = draft.pods[pod]?.name ?? "";
  return { type: "shared", key: pathText(key.path), workload, container, isTried: isTried(draft, pod) };
}

/** Whether the container or pod is meant to get this value, or has it already. */
function suits({ demands, pods }: Draft, slot: Slot, value: unknown): boolean {
  const demand = demands.find((each): each is DemandOf<"value"> => each.type === "value" && isSameSlot(each, slot));
  if (demand) return isSameValue(demand.value, value) || (demand.isFlexible && typeof value === "number" && value > 0);
  const now = effective(pods[slot.pod]?.template, slot);
  // The only sysctl that is written allows low ports, which harms no other pod.
  return isSameValue(now, value) || (!slot.container && slot.field.endsWith("sysctls") && isSameValue(now, undefined));
}

/** The container or pod that would be changed for the worse by `value` in that field of a security context, if any. */
function objectorTo(draft: Draft, slot: Slot, value: unknown): PodOrContainer | undefined {
  const template = draft.expected[slot.pod] as PodTemplate;
  if (isSameValue(fieldOf(template, slot), value)) return undefined;
  if (!isTried(draft, slot.pod)) return { pod: slot.pod };
  if (slot.container !== undefined || !isInherited(slot.field)) return suits(draft, slot, value) ? undefined : slot;
  const heirs = containersOf(template.spec).map(({ name }) => ({ ...slot, container: name }));
  return heirs.find((heir) => fieldOf(template, heir) === undefined && !suits(draft, heir, value));
}

/**
 * Writes to the first key that harms no other container or pod, trying the narrowest first. If none will do, says why.
 */
function writeAny(
  draft: Draft,
  leads: (slot: Reached, key: Key) => boolean,
  attempt: (key: Key) => Write | GapCause,
  objector: (slot: Reached, write: Write) => PodOrContainer | undefined,
): Write | GapCause {
  const keys = draft.keys.filter((key) => key.reach.some((slot) => leads(slot, key)));
  const cost = ({ reach, switch: on }: Key): number => reach.length + (on ? 0.5 : 0);
  let cause: GapCause | undefined;
  for (const key of keys.sort((a, b) => cost(a) - cost(b))) {
    const write = draft.barred.get(key) ?? attempt(key);
    if ("type" in write) {
      cause ??= write;
      continue;
    }
    const objectors = key.reach.map((slot) =>
      slot.fixed === undefined ? objector(slot, write) : objectorTo(draft, slot, slot.fixed),
    );
    const holder = objectors.find(Boolean);
    if (holder) {
      cause ??= sharedWith(draft, key, holder);
      continue;
    }
    draft.writes.push(write);
    foresee(draft.expected, write);
    return write;
  }
  return cause ?? { type: "no-key" };
}

function causeIn(outcome: Write | GapCause): GapCause | undefined {
  return "type" in outcome ? outcome : undefined;
}

/** Sets the demanded value on `holder`: the demand's own container, or its pod. */
function setValue(draft: Draft, demand: DemandOf<"value">, holder: PodOrContainer): GapCause | undefined {
  const { field, value, isFlexible } = demand;
  const now = effective(draft.expected[demand.pod], demand);
  if (isSameValue(now, value)) return undefined;
  const isOverridden = !isSameHolder(holder, demand) && fieldOf(draft.expected[demand.pod], demand) !== undefined;
  const leads = (slot: Reached, { path, reach }: Key): boolean => {
    if (isOverridden || !isSameSlot(slot, { ...holder, field }) || path.length === 0) return false;
    return (
      slot.fixed === undefined || (isSameValue(slot.fixed, value) && reach.every(({ fixed }) => fixed !== undefined))
    );
  };
  function attempt(key: Key): Write | GapCause {
    const other = key.reach.find((slot) => !isSameHolder(slot, holder)) ?? holder;
    if (draft.writes.some((write) => write.key === key)) return sharedWith(draft, key, other);
    const isFlag = key.reach.every(({ fixed }) => fixed !== undefined);
    return { key, value: isFlag || (value ?? (field.endsWith(".add") ? [] : null)) };
  }
  const cause = causeIn(writeAny(draft, leads, attempt, (slot, write) => objectorTo(draft, slot, write.value)));
  const hasOther = isFlexible && typeof now === "number" && now > 0;
  return hasOther ? undefined : cause;
}

function listIn<Item extends object>({ expected }: Draft, slot: Slot): readonly Item[] {
  return items(fieldOf(expected[slot.pod], slot) as Item[]);
}

function addVariable(draft: Draft, demand: DemandOf<"variable">): GapCause | undefined {
  const { value } = demand;
  if (listIn<V1EnvVar>(draft, demand).some(({ name }) => name === value.name)) return undefined;
  const wants = (slot: Slot): boolean =>
    draft.demands.some((each) => isSameSlot(each, slot) && isSameValue(each.value, value));
  const leads = (slot: Slot): boolean => isSameSlot(slot, demand);
  return causeIn(
    writeAny(
      draft,
      leads,
      (key) => ({ key, value: [value] }),
      (slot) => (wants(slot) ? undefined : slot),
    ),
  );
}

/** Adds an emptyDir. Another pod that the key reaches gets it too, which is accepted only if that pod has a trial. */
function addVolume(draft: Draft, pod: number, name: string): GapCause | undefined {
  const has = (slot: Slot): boolean => listIn<{ name: string }>(draft, slot).some((volume) => volume.name === name);
  const own = { pod, field: "volumes" };
  if (has(own)) return undefined;
  const leads = (slot: Slot, { reach }: Key): boolean =>
    isSameSlot(slot, own) && reach.every(({ field }) => field !== "volumeMounts");
  const objector = (slot: Slot): PodOrContainer | undefined =>
    isTried(draft, slot.pod) && !has(slot) ? undefined : slot;
  return causeIn(writeAny(draft, leads, (key) => ({ key, value: [{ name, emptyDir: {} }] }), objector));
}

function overlaps(a: string, b: string): boolean {
  return isInside(realPath(a), realPath(b)) || isInside(realPath(b), realPath(a));
}

/**
 * Whether the container can take this mount: it asked for it or, in a pod that has a trial, no mount of its own
 * overlaps it.
 */
function takesScratch(draft: Draft, slot: Slot, mountPath: string): boolean {
  const own = draft.demands.filter((each) => isSameHolder(each, slot));
  const mounts = listIn<V1VolumeMount>(draft, slot);
  if (mounts.some((mount) => mount.mountPath === mountPath)) return false;
  if (own.some((each) => each.type === "scratch" && each.value.mountPath === mountPath)) return true;
  const copies = own.flatMap((each) => (each.type === "copy" ? each.value : []));
  return isTried(draft, slot.pod) && ![...mounts, ...copies].some((mount) => overlaps(mount.mountPath, mountPath));
}

/** Adds a writable directory as a volume of its own, since not every chart passes a mount's `subPath` on. */
function addScratch(draft: Draft, demand: DemandOf<"scratch">): GapCause | undefined {
  const { mountPath } = demand.value;
  if (listIn<V1VolumeMount>(draft, demand).some((mount) => mount.mountPath === mountPath)) return undefined;
  function attempt(key: Key): Write {
    const volumeKeys = draft.keys.filter(({ reach }) =>
      reach.some((slot) => slot.field === "volumes" && key.reach.some(({ pod }) => pod === slot.pod)),
    );
    const near = [key, ...volumeKeys]
      .flatMap(({ reach }) => reach)
      .map(({ pod }) => draft.expected[pod] as PodTemplate);
    const stem = `${OUR_VOLUMES}${mountPath === "/tmp" ? "tmp" : "writable"}`;
    let name = stem;
    for (let count = 2; near.some(({ spec }) => hasVolume(spec, name, {})); count++) name = `${stem}-${count}`;
    const makesVolume = key.reach.some(({ field }) => field === "volumes");
    return { key, value: [{ name, mountPath, ...(makesVolume && { emptyDir: {} }) }] };
  }
  const objector = (slot: Slot): PodOrContainer | undefined =>
    (
      slot.field === "volumes"
        ? isTried(draft, slot.pod)
        : slot.field === "volumeMounts" && takesScratch(draft, slot, mountPath)
    )
      ? undefined
      : slot;
  const outcome = writeAny(draft, (slot) => isSameSlot(slot, demand), attempt, objector);
  if ("type" in outcome) return outcome;
  const [{ name }] = outcome.value as [V1VolumeMount];
  return outcome.key.reach.map(({ pod }) => addVolume(draft, pod, name)).find(Boolean);
}

function addCopies(draft: Draft, demand: DemandOf<"copy">): GapCause | undefined {
  const { pod, container, value: mounts } = demand;
  const inits = { pod, field: "initContainers" };
  const present = listIn<V1Container>(draft, inits).map(({ name }) => name);
  // No copies for an init container: the chart decides where the copying container goes, which may be after it.
  if (present.includes(container ?? "")) return { type: "no-key" };
  // Lists can only be appended to, so a copying container from an earlier result cannot be given more paths.
  if (demand.copiers.some(({ name, args }) => args && present.includes(name))) return { type: "no-key" };
  const copiers = demand.copiers.filter(({ name }) => !present.includes(name));
  function withImages(key: Key): Write | GapCause {
    const value = copiers.map((each) => (each.args ? { ...each, image: key.images?.[each.image ?? ""] } : each));
    return value.every(({ image }) => image)
      ? { key, value, rendered: copiers }
      : { type: "pins-image", key: pathText(key.path) };
  }
  const only = (own: Slot, attempt: (key: Key) => Write | GapCause): GapCause | undefined =>
    causeIn(
      writeAny(
        draft,
        (slot) => isSameSlot(slot, own),
        attempt,
        (slot) => (isSameSlot(slot, own) ? undefined : slot),
      ),
    );
  return (
    only(inits, withImages) ??
    only({ pod, container, field: "volumeMounts" }, (key) => ({ key, value: mounts })) ??
    addVolume(draft, pod, mounts[0]?.name ?? "")
  );
}

/**
 * Meets as many demands as it can. A field is set on its container if possible, and else on the pod. IDs for which any
 * non-root value would do come last.
 */
function meetAll(draft: Draft): Gap[] {
  const causes = new Map<Demand, GapCause | undefined>();
  for (const isFlexible of [false, true]) {
    const demands = draft.demands.filter(
      (each): each is DemandOf<"value"> => each.type === "value" && each.isFlexible === isFlexible,
    );
    for (const demand of demands) causes.set(demand, setValue(draft, demand, demand));
    for (const demand of demands.filter((each) => causes.get(each) && isInherited(each.field))) {
      const cause = setValue(draft, demand, { pod: demand.pod });
      if (!cause || causes.get(demand)?.type === "no-key") causes.set(demand, cause);
    }
  }
  for (const demand of draft.demands) {
    // A demand to remove the pod's root user is met if the containers' user has been written in its place.
    const isReplaced = !isSameValue(
      fieldOf(draft.expected[demand.pod], demand),
      fieldOf(draft.pods[demand.pod]?.template, demand),
    );
    if (demand.container === undefined && isInherited(demand.field) && isReplaced) causes.delete(demand);
    if (demand.type === "variable") causes.set(demand, addVariable(draft, demand));
    if (demand.type === "scratch") causes.set(demand, addScratch(draft, demand));
    if (demand.type === "copy") causes.set(demand, addCopies(draft, demand));
  }
  return [...causes].flatMap(([demand, cause]) => (cause ? { demand, cause } : []));
}

/** The writes that give each container every setting that the chart can express in full, and the demands left unmet. */
export function assign(task: Task): { writes: Write[]; gaps: Gap[] } {
  const { pods, wishes } = task;
  const all = wishes.flatMap((wish) => demandsOf(pods[wish.pod]?.template as PodTemplate, wish));
  const idOf = (pod: number, container: string, setting: Setting): string => `${pod} ${container} ${setting}`;
  const withheld = new Set(
    wishes.flatMap(({ pod, withheld = [] }) => withheld.map((each) => idOf(pod, each.container, each.setting))),
  );
  const lost = new Set(withheld);
  const lacks = (settings: Set<string>, { pod, owners, setting }: Demand): boolean =>
    owners.every((owner) => requirementsOf(setting).some((each) => settings.has(idOf(pod, owner, each))));
  const causes = new Map<Demand, GapCause>();
  for (;;) {
    const demands = all.filter((demand) => !lacks(lost, demand));
    const draft: Draft = {
      ...task,
      demands,
      expected: pods.map(({ template }) => structuredClone(template)),
      writes: [],
    };
    const unmet = meetAll(draft);
    for (const { demand, cause } of unmet) {
      causes.set(demand, cause);
      for (const owner of demand.owners) lost.add(idOf(demand.pod, owner, demand.setting));
    }
    if (unmet.length > 0) continue;
    const isMet = (demand: Demand): boolean =>
      demands.includes(demand) ||
      (demand.type === "value" && isSameValue(effective(draft.expected[demand.pod], demand), demand.value));
    const causeOf = (demand: Demand): GapCause =>
      causes.get(demand) ?? { type: lacks(withheld, demand) ? "withheld" : "incomplete" };
    return {
      writes: draft.writes,
      gaps: all.filter((demand) => !isMet(demand)).map((demand) => ({ demand, cause: causeOf(demand) })),
    };
  }
}
