import type { V1Probe } from "@kubernetes/client-node";
import { literally } from "../../../shared/defaults/pod.ts";
import { shellWord } from "../../health/likely-default.ts";
import { OBSERVE_END } from "../scripts/observe.ts";

// An image may have no shell, so each container of a trial pod is given a static busybox. These are its commands.

export const TOOLS = "kubectl-app-trial";
export const TOOLS_PATH = "/.kubectl-app-trial";
const BUSYBOX = `${TOOLS_PATH}/busybox`;
const APPLETS = `${TOOLS_PATH}/bin`;

/** The exit code of `INSTALL_TOOLS` if the image's busybox is dynamically linked. */
export const NOT_STATIC = 78;

/** Copies busybox into the shared volume. It links busybox's own name too, since not every build installs that. */
export const INSTALL_TOOLS = [
  "sh",
  "-c",
  `! head -c 1024 /bin/busybox | grep -q /ld- || exit ${NOT_STATIC}
cp -f /bin/busybox ${BUSYBOX} && mkdir -p ${APPLETS} && ${BUSYBOX} --install -s ${APPLETS} && ln -sf ${BUSYBOX} ${APPLETS}/busybox`,
];

/** Runs a script with busybox's programs alone. */
export function withTools(script: string, words: readonly string[] = []): string[] {
  return [BUSYBOX, "sh", "-c", `image_path=$PATH PATH=${APPLETS}\n${script}`, "sh", ...words];
}

/** A user's check runs in the image's own shell and with its programs, and falls back on busybox's. */
export function checkCommand(check: string): string[] {
  const script = `export PATH=$PATH:${APPLETS}; [ ! -x /bin/sh ] || exec /bin/sh -c "$1"; exec sh -c "$1"`;
  return [BUSYBOX, "sh", "-c", script, "sh", check];
}

/**
 * Looks the program up on the PATH: some builds of busybox would run their own applet of that name, not the image's.
 */
const FIND_PROGRAM = `program=$(${BUSYBOX} which "$1") || program=$1; shift`;

function observingEnd(observerArguments: readonly string[]): string {
  return `PATH=${APPLETS}; set -- ${observerArguments.map(shellWord).join(" ")}; ${OBSERVE_END}`;
}

/** Wraps the command of a container that runs to completion, so that it logs what it wrote before it exits. */
export function observingWrapper(observerArguments: readonly string[]): string[] {
  const script = `${FIND_PROGRAM}; "$program" "$@" || exit\necho; ${observingEnd(observerArguments)}`;
  return literally([BUSYBOX, "sh", "-c", script, "sh"]);
}

function hookRecord(container: string): string {
  return `${TOOLS_PATH}/hook-${container}`;
}

/**
 * Wraps a stop hook to record its exit code, which the kubelet reports only in an event that it may drop. With
 * `observerArguments` it also records what the hook wrote.
 */
export function hookWrapper(container: string, observerArguments?: readonly string[]): string[] {
  const record = hookRecord(container);
  const look = observerArguments ? `(${observingEnd(observerArguments)}) >${record}.look` : "";
  const script = `${FIND_PROGRAM}; "$program" "$@" >${record}.output 2>&1; code=$?; echo $code >${record}\n${look}\nexit $code`;
  return [BUSYBOX, "sh", "-c", script, "sh"];
}

/** Prints the end of the hook's output, and exits as the hook did. One that was cut off has no exit code. */
export function hookResultCommand(container: string): string[] {
  const record = hookRecord(container);
  return withTools(
    `tail -n 20 ${record}.output; read -r code <${record} || { echo it did not end in its grace period; exit 1; }; exit $code`,
  );
}

export function hookLookCommand(container: string): string[] {
  return [BUSYBOX, "cat", `${hookRecord(container)}.look`];
}

function restartMarker(container: string): string {
  return `${TOOLS_PATH}/restart-${container}`;
}

/**
 * A liveness probe that fails once on request, so that the kubelet restarts the container. A kill from inside would not
 * work: process 1 ignores signals that it has no handler for.
 */
export function restartProbe(container: string, delay: number, gracePeriod: number): V1Probe {
  return {
    exec: { command: [BUSYBOX, "sh", "-c", `! ${BUSYBOX} rm ${restartMarker(container)} 2>/dev/null`] },
    initialDelaySeconds: delay,
    periodSeconds: 2,
    timeoutSeconds: 120,
    failureThreshold: 1,
    terminationGracePeriodSeconds: gracePeriod,
  };
}

export function restartCommand(containers: readonly string[]): string[] {
  return [BUSYBOX, "touch", ...containers.map(restartMarker)];
}

/** Prints the first of the paths that the container's user cannot write. */
export function closedPathCommand(paths: readonly string[]): string[] {
  return withTools('for path; do [ -w "$path" ] || { echo "$path"; break; }; done', paths);
}

/** Does to the container's own files what the kubelet does to those of a claim under `fsGroup`. */
export function groupModesCommand(group: number, paths: readonly string[]): string[] {
  return withTools(
    `chgrp -R ${group} "$@"; chmod -R ug+rw "$@"; find "$@" -type d -exec chmod ug+x,g+s {} +; true`,
    paths,
  );
}
