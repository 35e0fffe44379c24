import { createHash } from "node:crypto";
import { isDeepStrictEqual } from "node:util";
import type { V1Capabilities, V1SecurityContext, V1VolumeMount } from "@kubernetes/client-node";
import { BASELINE_CAPABILITIES, DEFAULT_TOOLS_IMAGE } from "../../policy/needs.ts";
import type { InitContainer, Quantities } from "../../policy/policy.ts";
import { amount, limitsOf, quantityOf } from "../budget.ts";
import type { Context } from "../context.ts";
import type { Container, Draft, Rule, Why } from "../draft.ts";
import { inject } from "../inject.ts";
import { uidRangeOf } from "../openshift.ts";
import { COPIES_PATH, containersOf, isCopier, isSet, items, words } from "../pod.ts";
import { addedCapabilities, capabilityNames } from "../privileges.ts";
import type { Settings } from "../settings.ts";
import { ensureVolume, mount, mountObstacle, scratchMounts, scratchName } from "../volumes.ts";

const TOOLS = "kubectl-app-tools";
const SIZE = { cpu: "200m", memory: "64Mi" };
/** No container has a dot in its name, so no container's directory clashes with this file. */
const BUSYBOX = `${COPIES_PATH}/busybox.static`;

// Its arguments are pairs of a path in the image and a place in the volume. The user makes each directory, and so owns
// it. A copy appears only when it is whole, and is kept if init containers run again. What the user may not read, the
// app could not have read either: that is left out, and any other error is fatal. No braces follow a dollar:
// Flux would substitute them.
const SCRIPT = `set -e
b=${BUSYBOX}
while [ $# -gt 0 ]; do
  from=$1 to=${COPIES_PATH}/$2; shift 2
  [ ! -e "$to" ] || continue
  new=$to,new
  [ ! -e "$new" ] || { $b chmod -R u+rwX "$new"; $b rm -rf "$new"; }
  $b mkdir -p "$($b dirname "$to")"
  if [ -f "$from" ]; then $b cp -L "$from" "$new"; else $b mkdir "$new"; fi
  if [ -d "$from" ]; then
    errors=$($b cp -a "$from/." "$new" 2>&1) || [ $? = 1 ]
    echo "$errors" | $b grep 'Permission denied' || true
    if echo "$errors" | $b grep -Ev '^$|Permission denied|not permitted|preserve'; then exit 1; fi
  fi
  [ ! -e "$from" ] || $b chmod "$($b stat -L -c %a "$from")" "$new"
  $b chmod u+rwX "$new"
  $b mv "$new" "$to"
done
`;

function copierName(container: string): string {
  const name = `kubectl-app-copy-${container}`;
  return name.length <= 63
    ? name
    : `${name.slice(0, 55)}${createHash("sha256").update(name).digest("hex").slice(0, 8)}`;
}

/** The copying container gets the app container's resources. It runs first, so the pod takes no more of a quota. */
function sizedLike({ node }: Container, context: Context): InitContainer["resources"] {
  const defaults = limitsOf(context, "Container");
  // A node reserves an init container's request for the pod's whole life, so the CPU request is small if the app has
  // none.
  const isUnbounded = defaults.length + limitsOf(context, "Pod").length === 0;
  const requests: Quantities = isUnbounded ? { cpu: "10m" } : {};
  const limits: Quantities = isUnbounded ? { cpu: SIZE.cpu } : {};
  for (const name of ["cpu", "memory"] as const) {
    const request = quantityOf(node, "requests", name, defaults);
    if (request === undefined) continue;
    const isLarge = Number(amount(request)) > Number(amount(SIZE[name]));
    requests[name] = request;
    limits[name] = quantityOf(node, "limits", name, defaults) ?? (isLarge ? request : SIZE[name]);
  }
  return { requests, limits };
}

/** The capabilities with which root could get at a file of another user. */
const REACHING = ["ALL", "CHOWN", "DAC_OVERRIDE", "DAC_READ_SEARCH", "FOWNER", "SETUID"];

function mayReadAnyFile(container: Container): boolean {
  if (container.effective("runAsNonRoot") || container.effective("runAsUser")) return false;
  const dropped = capabilityNames(container.node.securityContext?.capabilities?.drop);
  return !dropped.includes("ALL") || addedCapabilities(container.node).some((name) => REACHING.includes(name));
}

/**
 * The copying container gets no capability, unless the app container may read other users' files, which its copy must
 * hold.
 */
function capabilitiesLike(container: Container): V1Capabilities {
  if (!mayReadAnyFile(container)) return { drop: ["ALL"] };
  if (!uidRangeOf(container.pod.context)) return { drop: ["ALL"], add: ["DAC_OVERRIDE"] };
  // OpenShift's `anyuid` lets a container add nothing, not even what it has dropped.
  return { drop: [...BASELINE_CAPABILITIES.filter((name) => name !== "DAC_OVERRIDE"), "NET_RAW"] };
}

const USER_FIELDS = ["runAsUser", "runAsGroup", "runAsNonRoot"] as const;

/** A locked-down security context with the container's own user. */
function asUserOf(container: Container, { merged }: Settings): V1SecurityContext {
  const own = container.node.securityContext;
  const identity = [...USER_FIELDS, "seLinuxOptions" as const].map((field) => [field, own?.[field]]);
  return {
    ...Object.fromEntries(identity.filter(([, value]) => isSet(value))),
    allowPrivilegeEscalation: false,
    readOnlyRootFilesystem: true,
    ...(!container.pod.avoidsSeccomp && { seccompProfile: { type: "RuntimeDefault" } }),
    ...(merged.appArmor?.value && { appArmorProfile: { type: "RuntimeDefault" } }),
    capabilities: capabilitiesLike(container),
  };
}

/**
 * Whether to set no memory limit, which a copy into an in-memory emptyDir counts against. It is safe if another
 * container has none, since no quota on limits can then apply.
 */
function needsNoMemoryLimit(pod: Draft, context: Context): boolean {
  if (limitsOf(context, "Container").length + limitsOf(context, "Pod").length > 0) return false;
  return containersOf(pod.spec).some((each) => quantityOf(each, "limits", "memory", []) === undefined);
}

function findCopier(pod: Draft, name: string): Container | undefined {
  return pod.containers.find((each) => each.name === name && each.list === "initContainers" && isCopier(each.node));
}

/** Adds the container that brings busybox, if the pod lacks it, and the one that copies. Both go first. */
function addCopier(
  container: Container,
  mounts: V1VolumeMount[],
  why: Why,
  settings: Settings,
  context: Context,
): void {
  const { pod, node } = container;
  const { toolsImage, appArmor } = settings.merged;
  const common = {
    resources: sizedLike(container, context),
    volumeMounts: [{ name: mounts[0]?.name ?? "", mountPath: COPIES_PATH }],
    terminationMessagePolicy: "FallbackToLogsOnError",
  };
  const tools = {
    name: TOOLS,
    image: context.toolsImage ?? toolsImage?.value ?? DEFAULT_TOOLS_IMAGE,
    command: ["cp", "-f", "/bin/busybox", BUSYBOX],
    securityContext: {
      readOnlyRootFilesystem: true,
      ...(appArmor?.value && { appArmorProfile: { type: "RuntimeDefault" } }),
    },
    ...common,
  };
  const copier = {
    name: copierName(node.name),
    image: node.image ?? "",
    ...(node.imagePullPolicy && { imagePullPolicy: node.imagePullPolicy }),
    command: [BUSYBOX, "sh", "-c", SCRIPT, "copy"],
    args: mounts.flatMap(({ mountPath, subPath = "" }) => [mountPath, subPath]),
    workingDir: "/",
    ...common,
  };
  const securityContext = asUserOf(container, settings);
  const hasUnlimitedMemory = needsNoMemoryLimit(pod, context);
  const hasTools = findCopier(pod, TOOLS) !== undefined;
  if (!hasTools && !inject(pod, { container: tools, index: 0, size: SIZE, why }, context)) return;
  ensureVolume(pod, { name: mounts[0]?.name ?? "", emptyDir: {} }, why);
  const index = items(pod.spec.initContainers).findLastIndex(isCopier) + 1;
  // `--image` has already been applied to the container's own image.
  const injection = { container: copier, index, size: SIZE, securityContext, hasUnlimitedMemory, why };
  inject(pod, injection, { ...context, imageFor: undefined });
}

/** Keeps a copying container from an earlier pass in step with its app container's image and user. */
function updateCopier(container: Container, copier: Container, settings: Settings): void {
  const why = { reason: `it copies for ${container.name}, and has to run as that does now` };
  for (const field of ["image", "imagePullPolicy"] as const) {
    const wanted = container.node[field];
    if (isSet(wanted) && !isDeepStrictEqual(copier.node[field], wanted)) copier.put([field], wanted, why);
  }
  if (USER_FIELDS.some((field) => !isDeepStrictEqual(copier.effective(field), container.effective(field)))) {
    copier.put(["securityContext"], asUserOf(container, settings), why);
  }
}

function copyPaths(pod: Draft, name: string, settings: Settings, context: Context): void {
  if (!settings.needs.writableCopy) return;
  const { value: paths, why } = settings.needs.writableCopy;
  // Adding an init container moves the others, so the container is looked up each time.
  const container = (): Container => pod.containers.find((each) => each.name === name) as Container;
  const wanted = scratchMounts(container(), scratchName(pod, "copies", context), paths);
  const free = wanted.filter((each) => !mountObstacle(container(), each));
  if (free.length > 0 && !findCopier(pod, copierName(name))) addCopier(container(), free, why, settings, context);
  const copier = findCopier(pod, copierName(name));
  for (const each of wanted) {
    const { mountPath, subPath } = each;
    if (free.includes(each) && !copier) {
      container().skip(["volumeMounts"], { ...why, reason: `no copy of ${mountPath} is made`, warning: true });
      continue;
    }
    if (free.includes(each) && !words(copier?.node.args).includes(mountPath)) {
      for (const word of [mountPath, subPath]) copier?.append(["args"], word, why);
    }
    mount(container(), each, why, false);
  }
}

/**
 * Gives the container a writable copy of directories of its image. An emptyDir alone would hide what the image has
 * there, and belongs to root. The image may have no shell, so a static busybox is brought along to copy with.
 */
export const writableCopy: Rule = (pod, settings, context) => {
  if (items(pod.spec.initContainers).some(isCopier)) {
    for (const container of pod.containers) {
      const copier = findCopier(pod, copierName(container.name));
      if (copier) updateCopier(container, copier, settings);
    }
  }
  for (const [name, own] of pod.containerSettings) copyPaths(pod, name, own, context);
};
