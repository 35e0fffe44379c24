import type { V1Container, V1Probe } from "@kubernetes/client-node";
import { items, literally } from "../../../shared/defaults/pod.ts";
import { OBSERVE } from "./scripts.ts";

// An image may have no shell, so each container of a trial pod is given a static busybox. These are its commands.

export const TOOLS_PATH = "/.kubectl-app-trial";
const BUSYBOX = `${TOOLS_PATH}/busybox`;
const APPLETS = `${TOOLS_PATH}/bin`;

/** Runs in the tools image. */
export const INSTALL_TOOLS = [
  "sh",
  "-c",
  `cp -f /bin/busybox ${BUSYBOX} && mkdir -p ${APPLETS} && ${BUSYBOX} --install -s ${APPLETS}`,
];

/** Runs a script with busybox's programs alone. */
export function withTools(script: string, words: readonly string[] = []): string[] {
  return [BUSYBOX, "sh", "-c", `PATH=${APPLETS}\n${script}`, "sh", ...words];
}

/** A user's check runs in the image's own shell and with its programs, and falls back on busybox's. */
export function checkCommand(check: string): string[] {
  const script = `export PATH=$PATH:${APPLETS}; [ ! -x /bin/sh ] || exec /bin/sh -c "$1"; exec sh -c "$1"`;
  return [BUSYBOX, "sh", "-c", script, "sh", check];
}

export function observerArguments({ terminationMessagePath, volumeMounts }: V1Container): string[] {
  return [terminationMessagePath ?? "/dev/termination-log", ...items(volumeMounts).map(({ mountPath }) => mountPath)];
}

/** Goes in front of the command of a container that ends, so that it logs what it has done before it is gone. */
export function observingWrapper(container: V1Container): string[] {
  const quoted = observerArguments(container).map((word) => `'${word.replaceAll("'", "'\\''")}'`);
  const script = `program=$(${BUSYBOX} which "$1") || program=$1; shift; "$program" "$@" || exit
PATH=${APPLETS}; set -- ${quoted.join(" ")}; echo; ${OBSERVE}`;
  return literally([BUSYBOX, "sh", "-c", script, "sh"]);
}

function restartMarker(container: string): string {
  return `${TOOLS_PATH}/restart-${container}`;
}

/** Process 1 hears no signal that it has not asked for, so the kubelet has to do the restart: this probe fails once. */
export function restartProbe(container: string, settleSeconds: number): V1Probe {
  return {
    exec: { command: [BUSYBOX, "sh", "-c", `! ${BUSYBOX} rm ${restartMarker(container)} 2>/dev/null`] },
    initialDelaySeconds: settleSeconds,
    periodSeconds: 1,
    timeoutSeconds: 120,
    failureThreshold: 1,
    terminationGracePeriodSeconds: 5,
  };
}

export function restartCommand(containers: readonly string[]): string[] {
  return [BUSYBOX, "touch", ...containers.map(restartMarker)];
}
