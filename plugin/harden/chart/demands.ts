import { isDeepStrictEqual } from "node:util";
import type { V1Container, V1EnvVar, V1VolumeMount } from "@kubernetes/client-node";
import { containersOf, isCopier, items, words } from "../../../shared/defaults/pod.ts";
import type { Needs } from "../../../shared/policy/needs.ts";
import type { PodTemplate } from "../../app/templates.ts";
import { CONTEXT_SLOTS } from "./markers.ts";
import { fieldOf, type Slot } from "./pods.ts";

/** A group of fields that a container gets in full or not at all. */
export type Setting =
  "seccomp" | "escalation" | "user" | "nonRoot" | "group" | "capabilities" | "scratch" | "readOnlyRoot";

/**
 * The settings without which this one was never tried. For example, root without capabilities cannot switch users, and
 * another user cannot write where root did without its scratch volumes.
 */
export function requirementsOf(setting: Setting): Setting[] {
  return setting === "seccomp" || setting === "escalation" ? [setting] : [setting, "user", "scratch"];
}

/** What one of the chart's pods is to become. */
export interface Wish {
  pod: number;
  /** The pod with its needs applied. */
  wanted: PodTemplate;
  /** By container. */
  needs: Record<string, Needs>;
  /** Settings that a container must not get, though the chart may have keys for them. */
  withheld?: { container: string; setting: Setting }[];
}

interface Base extends Slot {
  setting: Setting;
  /** The containers that this demand is for. A field of the pod may serve several. */
  owners: string[];
}

/** One difference between a pod and what it is to become. */
export type Demand = Base &
  (
    | { type: "value"; value: unknown; isFlexible: boolean }
    | { type: "variable"; value: V1EnvVar }
    | { type: "scratch"; value: V1VolumeMount }
    | { type: "copy"; value: V1VolumeMount[]; copiers: V1Container[] }
  );

const SETTINGS: Record<string, Setting> = {
  runAsUser: "user",
  runAsNonRoot: "nonRoot",
  fsGroup: "user",
  sysctls: "user",
  runAsGroup: "group",
  fsGroupChangePolicy: "group",
  seccompProfile: "seccomp",
  appArmorProfile: "seccomp",
  allowPrivilegeEscalation: "escalation",
  capabilities: "capabilities",
  readOnlyRootFilesystem: "readOnlyRoot",
};

/** Whether a container that does not set this field inherits it from the pod. */
export function isInherited(field: string): boolean {
  return /\.(runAs|seccompProfile|appArmorProfile)/.test(field);
}

export function effective(template: PodTemplate | undefined, { container, field }: Omit<Slot, "pod">): unknown {
  return fieldOf(template, { container, field }) ?? (isInherited(field) ? fieldOf(template, { field }) : undefined);
}

export function isSameValue(a: unknown, b: unknown): boolean {
  const plain = (value: unknown): unknown => (value === null || isDeepStrictEqual(value, []) ? undefined : value);
  return isDeepStrictEqual(plain(a), plain(b));
}

/** Whether any non-root ID would do for this field, because the needs name none. */
function isFlexible(field: string, needs: Needs | undefined): boolean {
  const isId = field === "securityContext.runAsUser" || field === "securityContext.runAsGroup";
  return isId && needs?.runAsUser === undefined && needs?.runAsGroup === undefined && !needs?.writableCopy?.length;
}

function ownersOfPodField(field: string, { needs }: Wish): string[] {
  const names = Object.keys(needs);
  const need = field.endsWith("sysctls") ? "lowPorts" : "fsGroup";
  const needy = names.filter((name) => needs[name]?.[need] !== undefined);
  return isInherited(field) || needy.length === 0 ? names : needy;
}

function valueDemands(now: PodTemplate, wish: Wish, container: string | undefined): Demand[] {
  const { pod, wanted, needs } = wish;
  return CONTEXT_SLOTS.flatMap((field): Demand[] => {
    const value = effective(wanted, { container, field });
    if (isSameValue(value, effective(now, { container, field }))) return [];
    const setting = SETTINGS[field.split(".")[1] ?? ""] ?? "user";
    const owners = container === undefined ? ownersOfPodField(field, wish) : [container];
    const isAny = container !== undefined && isFlexible(field, needs[container]);
    return [{ type: "value", pod, container, field, value, setting, owners, isFlexible: isAny }];
  });
}

function listDemands(now: PodTemplate, { pod, wanted }: Wish, container: string): Demand[] {
  function added<Item extends object>(field: string, holder?: string): Item[] {
    const listIn = (template: PodTemplate): readonly Item[] =>
      items(fieldOf(template, { container: holder, field }) as Item[]);
    return listIn(wanted).filter((item) => !listIn(now).some((each) => isDeepStrictEqual(each, item)));
  }
  const own = { pod, container, owners: [container] };
  const mounts = added<V1VolumeMount>("volumeMounts", container);
  const newCopiers = added<V1Container>("initContainers").filter(isCopier);
  const isCopiedBy = ({ args }: V1Container, { subPath = "" }: V1VolumeMount): boolean => words(args).includes(subPath);
  const copies = mounts.filter((mount) => newCopiers.some((copier) => isCopiedBy(copier, mount)));
  // The copying container with no arguments installs the busybox that the others run.
  const copiers = newCopiers.filter((copier) => !copier.args || copies.some((mount) => isCopiedBy(copier, mount)));
  const copy: Demand = { ...own, type: "copy", field: "initContainers", value: copies, copiers, setting: "scratch" };
  return [
    ...added<V1EnvVar>("env", container).map((value): Demand => {
      return { ...own, type: "variable", field: "env", value, setting: value.name === "HOME" ? "user" : "scratch" };
    }),
    ...(copies.length > 0 ? [copy] : []),
    ...mounts
      .filter((mount) => !copies.includes(mount))
      .map((value): Demand => {
        const setting = value.mountPath === "/tmp" ? "readOnlyRoot" : "scratch";
        return { ...own, type: "scratch", field: "volumeMounts", value, setting };
      }),
  ];
}

export function demandsOf(now: PodTemplate, wish: Wish): Demand[] {
  const names = containersOf(now.spec).map(({ name }) => name);
  return [
    ...names.flatMap((name) => valueDemands(now, wish, name)),
    ...valueDemands(now, wish, undefined),
    ...names.flatMap((name) => listDemands(now, wish, name)),
  ];
}
