// Traces a denial that a container reports to the security default that probably caused it.
import type { Ref } from "../../shared/kube/objects.ts";
import { withSuffix } from "../app/names.ts";
import type { RestrictedContainer, Restriction, Restrictions, WithheldToken } from "../app/restrictions.ts";
import { DENIED, MENTIONS_BINDING, NO_ESCALATION, NOT_PERMITTED, READ_ONLY, SOCKET_FILE } from "./denials.ts";
import type { Cause } from "./health.ts";

/**
 * Kinds of denial, each with the defaults that can cause it, the likeliest first. The first whose patterns all match
 * counts.
 */
const DENIALS: { patterns: RegExp[]; suspects: Restriction[]; because?: string }[] = [
  { patterns: [NO_ESCALATION], suspects: ["escalation"] },
  {
    patterns: [/^exec \S+: |\bexec: |\bexec failed/, NOT_PERMITTED],
    suspects: ["capabilities", "raw-sockets"],
    because: "a program with a file capability cannot start without it",
  },
  { patterns: [READ_ONLY], suspects: ["read-only-root"] },
  { patterns: [SOCKET_FILE, DENIED], suspects: ["user", "root-capabilities"] },
  {
    patterns: [MENTIONS_BINDING, DENIED],
    suspects: ["user", "root-capabilities"],
    because: "it may then not listen on a port below 1024",
  },
  { patterns: [/^ping\b|raw socket/i, /permission denied|not permitted/i], suspects: ["capabilities", "raw-sockets"] },
  { patterns: [/\b(unshare|clone3?|io_uring\w*|keyctl)\b/, NOT_PERMITTED], suspects: ["seccomp"] },
  { patterns: [DENIED], suspects: ["user", "root-capabilities"] },
  { patterns: [NOT_PERMITTED], suspects: ["user", "root-capabilities"] },
];

const SETTINGS: Record<Restriction, string> = {
  user: "a non-root runAsUser in place of the image's user",
  "non-root": "runAsNonRoot: true",
  "read-only-root": "readOnlyRootFilesystem: true",
  capabilities: "capabilities.drop: [ALL]",
  "root-capabilities": "capabilities.drop: [ALL]",
  "raw-sockets": "capabilities.drop: [NET_RAW]",
  escalation: "allowPrivilegeEscalation: false",
  seccomp: "the seccomp profile RuntimeDefault",
};

/** How the Kubernetes clients say that the pod has no token. Without one, kubectl falls back to localhost:8080. */
const NO_TOKEN = [
  /^(?=.*kubernetes\.io\/serviceaccount).*(no such file|not exist|ENOENT|not ?found|not find)/i,
  /service token file does not exist|unable to load in-cluster config|no configuration has been provided/i,
  /connection to the server localhost:8080|API group list.*localhost:8080|User \\?"system:anonymous\\?" cannot/,
];

const HOW_TO_GET_TOKEN: Record<WithheldToken, string> = {
  "default-account":
    "the likely cause is a default (no API token on the account default); give the pod a ServiceAccount with the rights that it needs, or set automountServiceAccountToken: true",
  workload:
    "the likely cause is that a Workload has no API token unless it asks; list the permissions that it needs, or set serviceAccount.token: true",
};

type Restricted = Pick<RestrictedContainer, "restrictions" | "mounts">;

interface Suspect {
  restriction: Restriction;
  because?: string;
}

function namesVolume(line: string, { mounts }: Restricted): boolean {
  const paths = line.match(/(?<![\w.])\/[^\s"':,)]+/g) ?? [];
  return paths.some((path) => mounts.some((mount) => `${path}/`.startsWith(mount.replace(/\/?$/, "/"))));
}

function suspectIn(line: string, container: Restricted): Suspect | undefined {
  const denial = DENIALS.find(({ patterns }) => patterns.every((pattern) => pattern.test(line)));
  const restriction = denial?.suspects.find((suspect) => container.restrictions.includes(suspect));
  if (!restriction || (restriction === "read-only-root" && namesVolume(line, container))) return undefined;
  return { restriction, because: denial?.because };
}

function settingOf({ restriction, because }: Suspect): string {
  return [SETTINGS[restriction], because].filter(Boolean).join("; ");
}

/** The setting that probably caused the denial in this line of a container's log, if it holds one. */
export function defaultBehind(line: string, container: Restricted): string | undefined {
  const suspect = suspectIn(line, container);
  return suspect && settingOf(suspect);
}

function suspectOf(cause: Cause, log: string[], container: RestrictedContainer): Suspect | undefined {
  if (cause.reason === "RootRefused")
    return container.restrictions.includes("non-root") ? { restriction: "non-root" } : undefined;
  if (cause.reason === "OutOfMemory") return undefined;
  const lines = cause.reason === "CannotStart" ? [cause.message] : log;
  return lines.map((line) => suspectIn(line, container)).findLast(Boolean);
}

/** A `before` Job's name gets a hash after the defaults are applied. */
function isOf({ workload }: RestrictedContainer, { kind, namespace, name }: Ref): boolean {
  const isHashed = kind === "Job" && name === withSuffix(workload.name, name.slice(-10));
  return workload.kind === kind && workload.namespace === namespace && (workload.name === name || isHashed);
}

/** For a command that the user may paste into a shell. */
export function shellWord(word: string): string {
  return /^[\w@%+=:,./-]+$/.test(word) ? word : `'${word.replaceAll("'", "'\\''")}'`;
}

/** What to do about a cause that one of our defaults explains. What the author wrote is never blamed. */
export function adviceOnDefault(
  object: Ref,
  cause: Cause,
  log: string[],
  given: Restrictions | undefined,
): string | undefined {
  const container = given?.containers.find((one) => one.name === cause.container && isOf(one, object));
  const missesToken = log.some((line) => NO_TOKEN.some((pattern) => pattern.test(line)));
  if (container?.withheldToken && missesToken && cause.reason !== "OutOfMemory")
    return HOW_TO_GET_TOKEN[container.withheldToken];
  const suspect = container && suspectOf(cause, log, container);
  if (!given || !suspect) return undefined;
  const { kind, name, namespace } = container.workload;
  const words = [given.app, `${kind.toLowerCase()}/${name}`, ...given.input, "-n", namespace];
  const command = `kubectl app harden ${words.map(shellWord).join(" ")}`;
  return `the likely cause is a default (${settingOf(suspect)}); to find what this container needs, run: ${command}`;
}
