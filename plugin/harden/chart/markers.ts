import { isDeepStrictEqual } from "node:util";
import { items } from "../../../shared/defaults/pod.ts";
import { isRecord, toJson } from "../../../shared/json.ts";
import type { PodTemplate } from "../../app/templates.ts";
import type { Values } from "./chart.ts";
import { type Key, type Reached, type ValuesPlace, write } from "./key.ts";
import { type ChartPod, fieldOf, holdersOf, type Slot } from "./pods.ts";

// A marker is a unique number that is put at one place in the values. The fields in which it is rendered show what that
// place controls.

/** The fields of a pod's or a container's `securityContext` that a result may set. */
export const CONTEXT_FIELDS = [
  "runAsUser",
  "runAsGroup",
  "runAsNonRoot",
  "fsGroup",
  "fsGroupChangePolicy",
  "sysctls",
  "seccompProfile.type",
  "appArmorProfile.type",
  "allowPrivilegeEscalation",
  "readOnlyRootFilesystem",
  "capabilities.drop",
  "capabilities.add",
];
export const CONTEXT_SLOTS = CONTEXT_FIELDS.map((field) => `securityContext.${field}`);
const LIST_SLOTS = ["volumes", "volumeMounts", "initContainers", "env"];

/**
 * What a chart may expect at a key. A `fragment` is a piece of a pod or a container; a `flag` turns on hard-coded
 * fields.
 */
export type Form = "fields" | "fieldsText" | "fragment" | "scalar" | "list" | "listText" | "names" | "flag";

export interface Probe extends Pick<ValuesPlace, "path" | "switch"> {
  form: Form;
}

interface Marked {
  place: ValuesPlace;
  marker: number;
  value: unknown;
}

/** Markers have six digits, since Go prints a longer number with an exponent. */
const FIRST_MARKER = 612_000;
const MARKER = /(?<![\d.])[6-9]\d{5}(?!\d)/g;

/**
 * An item that is valid as a volume, a mount, a container and a variable, so that one render tries a list as all four.
 */
function itemFor(marker: number): Record<string, unknown> {
  const name = `m${marker}`;
  return { name, value: name, image: name, mountPath: `/${name}`, emptyDir: {} };
}

function placesOf({ path, form, switch: turnedOn }: Probe): ValuesPlace[] {
  const at = (shape: ValuesPlace["shape"], field?: string, textAt?: number): ValuesPlace => {
    return { path: [...path, ...(field?.split(".") ?? [])], shape, textAt, switch: turnedOn };
  };
  const forms: Record<Form, () => ValuesPlace[]> = {
    // The map may also be just a seccomp profile, or just the capabilities.
    fields: () => [...CONTEXT_FIELDS, "type", "drop", "add"].map((field) => at("value", field)),
    fieldsText: () => CONTEXT_FIELDS.map((field) => at("value", field, path.length)),
    fragment: () => [
      ...[...CONTEXT_FIELDS, ...CONTEXT_SLOTS].map((field) => at("value", field)),
      ...LIST_SLOTS.map((list) => at("list", list)),
    ],
    scalar: () => [at("value")],
    list: () => [at("list")],
    listText: () => [at("list", undefined, path.length)],
    names: () => [at("names")],
    flag: () => [],
  };
  return forms[form]();
}

/** The marker in the type that a template expects there. A number does for a boolean: it prints, and counts as true. */
function valueFor({ path, shape }: ValuesPlace, marker: number): unknown {
  // A chart may put the names of variables into capitals.
  if (shape === "names") return [{ name: `M${marker}`, value: `m${marker}` }];
  if (shape !== "value" || path.at(-1) === "sysctls") return [itemFor(marker)];
  if (path.at(-1) === "drop" || path.at(-1) === "add") return [`m${marker}`];
  return path.at(-1) === "type" || path.at(-1) === "fsGroupChangePolicy" ? `m${marker}` : marker;
}

/** The values that try these probes all at once. */
export function mark(probes: readonly Probe[], current: Values): { values: Values; marks: Marked[][] } {
  let marker = FIRST_MARKER;
  let values: Values = {};
  const marks = probes.map((probe) => {
    if (probe.form === "flag")
      values = write(values, current, { path: probe.path, shape: "value" }, probe.switch?.value);
    return placesOf(probe).map((place) => {
      const value = valueFor(place, ++marker);
      values = write(values, current, place, value);
      return { place, marker, value };
    });
  });
  return { values, marks };
}

export function markersIn(value: unknown): number[] {
  return (toJson(value ?? null).match(MARKER) ?? []).map(Number);
}

/**
 * Whether the item was rendered as it was sent. A chart may change it, for example by making each extra mount a host
 * path.
 */
function isIntact(list: string, item: Record<string, unknown>, marker: number): boolean {
  const sent = itemFor(marker);
  const isSame = (...fields: string[]): boolean => fields.every((field) => item[field] === sent[field]);
  if (list === "env") return isSame("value") && String(item.name).toLowerCase() === sent.name;
  if (list === "initContainers") return isSame("name", "image");
  if (list === "volumeMounts") return isSame("name", "mountPath") && !item.readOnly && !item.subPath;
  return isSame("name") && isRecord(item.emptyDir) && Object.keys(item).every((field) => field in sent);
}

export function slotsOf(pods: readonly ChartPod[], fields: readonly string[]): Slot[] {
  return holdersOf(pods).flatMap((holder) => fields.map((field) => ({ ...holder, field })));
}

/** For each marker, the fields that it reached. An entry is `undefined` where the chart altered the item. */
function landings(pods: readonly ChartPod[], probed: readonly PodTemplate[]): Map<number, (Slot | undefined)[]> {
  const found = new Map<number, (Slot | undefined)[]>();
  const add = (marker: number, slot?: Slot): unknown => found.set(marker, [...(found.get(marker) ?? []), slot]);
  for (const slot of slotsOf(pods, CONTEXT_SLOTS)) {
    const before = markersIn(fieldOf(pods[slot.pod]?.template, slot));
    for (const marker of new Set(markersIn(fieldOf(probed[slot.pod], slot))))
      if (!before.includes(marker)) add(marker, slot);
  }
  for (const slot of slotsOf(pods, LIST_SLOTS)) {
    for (const item of items(fieldOf(probed[slot.pod], slot) as Record<string, unknown>[])) {
      const [marker] = markersIn(item.name);
      if (marker) add(marker, isIntact(slot.field, item, marker) ? slot : undefined);
    }
  }
  return found;
}

/** The keys that each probe's markers have shown. */
export function keysShown(
  marks: readonly Marked[][],
  pods: readonly ChartPod[],
  probed: readonly PodTemplate[],
): Key[][] {
  const found = landings(pods, probed);
  const keyOf = ({ place, marker, value }: Marked): Key[] => {
    const slots = found.get(marker) ?? [];
    const reach = slots.filter((slot) => slot !== undefined);
    if (reach.length === 0 || reach.length < slots.length) return [];
    if (reach.every(({ field }) => LIST_SLOTS.includes(field)))
      return place.shape === "value" ? [] : [{ ...place, reach }];
    // A list inside a security context, such as `capabilities.drop`, is written whole.
    const isSameType = reach.every((slot) => Array.isArray(fieldOf(probed[slot.pod], slot)) === Array.isArray(value));
    return isSameType && place.shape !== "names" && (place.shape === "value" || place.textAt === undefined)
      ? [{ ...place, shape: "value", reach }]
      : [];
  };
  return marks.map((own) => own.flatMap(keyOf));
}

/** The fields of security contexts that changed to a hard-coded value, rather than to a marker. */
export function fixedChanges(pods: readonly ChartPod[], probed: readonly PodTemplate[]): Reached[] {
  return slotsOf(pods, CONTEXT_SLOTS).flatMap((slot) => {
    const fixed = fieldOf(probed[slot.pod], slot);
    const isNew = fixed !== undefined && !isDeepStrictEqual(fixed, fieldOf(pods[slot.pod]?.template, slot));
    return isNew && markersIn(fixed).length === 0 ? { ...slot, fixed } : [];
  });
}
