import { PROFILES } from "../../../shared/policy/policy.ts";
import type { Command, Flag, Flags, GlobalArgs } from "./command.ts";

export const INPUT_FLAGS = {
  filename: { type: "list", short: "f", describe: "A file, directory or URL to read, or - for standard input" },
  kustomize: { type: "string", short: "k", describe: "A kustomization directory to build and read" },
  recursive: { type: "boolean", short: "R", describe: "Also read the directories inside those given with -f" },
} satisfies Flags;

export const JSON_OUTPUT = {
  output: { type: "string", short: "o", choices: ["json"], describe: "Print the result for programs" },
} satisfies Flags;

export const ALL_NAMESPACES = {
  allNamespaces: { type: "boolean", short: "A", describe: "Look in every namespace" },
} satisfies Flags;

export const DRY_RUN = {
  dryRun: {
    type: "boolean",
    choices: ["server", "client", "none"],
    describe: "Show what would be done; write nothing",
  },
} satisfies Flags;

export const TOOLS_IMAGE = {
  toolsImage: { type: "string", describe: "An image with a static busybox, in place of the policies' tools.image" },
} satisfies Flags;

export const APP_FLAGS = {
  ...INPUT_FLAGS,
  ...TOOLS_IMAGE,
  image: { type: "list", describe: "REPO=REF: run REF wherever a container has an image of REPO" },
  set: { type: "list", describe: "WORKLOAD.FIELD=VALUE: change one field of a Workload" },
} satisfies Flags;

export const DEFAULTS_FLAGS = {
  policy: {
    type: "list",
    describe: "A file of WorkloadDefaults to use; it may also hold Namespaces, ServiceAccounts and LimitRanges",
  },
  profile: { type: "string", choices: PROFILES, describe: "The security profile, in place of the policies'" },
  fromCluster: { type: "boolean", describe: "Read the policies, namespace, accounts and LimitRanges from the cluster" },
} satisfies Flags;

/** For every command that writes under the app's lock. */
export const LOCKED_FLAGS = {
  wait: { type: "boolean", default: true, describe: "Return without waiting for the result" },
  timeout: {
    type: "duration",
    default: "5m",
    describe: "How long to wait for the lock, and then for the result; 0 is for ever",
  },
  stealLock: { type: "boolean", describe: "Take the app's lock from a holder that is still alive" },
  ...DRY_RUN,
  ...JSON_OUTPUT,
} satisfies Flags;

/** For every command that makes a revision. */
export const ROLLOUT_FLAGS = {
  ...LOCKED_FLAGS,
  failFast: {
    type: "boolean",
    default: true,
    describe: "Wait out the timeout even for a fault that will not go away by itself",
  },
  rollback: { type: "boolean", default: true, describe: "Leave a failed revision in place" },
  message: { type: "string", short: "m", describe: "A note on this revision, for the history" },
  historyMax: { type: "integer", describe: "How many revisions the app keeps from now on: 10 at first, and 0 for all" },
} satisfies Flags;

export const HOOKS = {
  hooks: { type: "boolean", default: true, describe: "Run none of the app's Helm hooks" },
} satisfies Flags;

export const ADOPT = {
  adopt: { type: "boolean", describe: "Take over objects that exist already and belong to no app" },
  pruneRelease: {
    type: "boolean",
    describe: "When adopting a Helm release, delete those of its objects that the input lacks",
  },
} satisfies Flags;

export const TERMINAL_FLAGS = {
  stdin: { type: "boolean", short: "i", describe: "Pass standard input to the command" },
  tty: { type: "boolean", short: "t", describe: "Give the command a terminal" },
  container: { type: "string", short: "c", describe: "The container, in place of the main one" },
} satisfies Flags;

export const NAMESPACE_FLAGS = {
  selector: { type: "string", short: "l", describe: "Choose the namespaces by label" },
  ...DRY_RUN,
} satisfies Flags;

export const GLOBAL_FLAGS: Record<keyof GlobalArgs, Flag> = {
  namespace: { type: "string", short: "n", describe: "The namespace to work in, in place of the context's" },
  kubeconfig: { type: "string", describe: "The kubeconfig file to use" },
  context: { type: "string", describe: "The kubeconfig context to use" },
  cluster: { type: "string", describe: "The kubeconfig cluster to use" },
  user: { type: "string", describe: "The kubeconfig user to use" },
  server: { type: "string", short: "s", describe: "The API server's address" },
  token: { type: "string", describe: "A bearer token to log in with" },
  as: { type: "string", describe: "A user or service account to impersonate" },
  asGroup: { type: "list", describe: "A group to impersonate" },
  asUid: { type: "string", describe: "A UID to impersonate" },
  certificateAuthority: { type: "string", describe: "A file with the CA to verify the API server by" },
  clientCertificate: { type: "string", describe: "A certificate file to log in with" },
  clientKey: { type: "string", describe: "That certificate's key file" },
  insecureSkipTlsVerify: { type: "boolean", describe: "Do not verify the API server's certificate" },
  tlsServerName: { type: "string", describe: "The name to expect in the API server's certificate" },
  requestTimeout: { type: "duration", describe: "How long to wait for the answer to one request; 0 is no limit" },
  warningsAsErrors: { type: "boolean", describe: "Fail at the end if the API server sent a warning" },
};

const ignored = (type: Flag["type"]): Flag => ({ type, describe: "Accepted as in kubectl, and ignored" });

/** These tune kubectl's own caches and logs. Aliases and scripts pass them to every command. */
export const IGNORED_FLAGS: Flags = {
  cacheDir: ignored("string"),
  disableCompression: ignored("boolean"),
  kuberc: ignored("string"),
  logFlushFrequency: ignored("string"),
  matchServerVersion: ignored("boolean"),
  profileOutput: ignored("string"),
  v: { ...ignored("string"), short: "v" },
  vmodule: ignored("string"),
};

const HELP: Flag = { type: "boolean", short: "h", describe: "Show help" };

/** All that a command accepts. Its own flags come first, and so win a letter that both use. */
export function flagsOf(command?: Command): Flags {
  return { ...command?.flags, ...GLOBAL_FLAGS, ...IGNORED_FLAGS, help: HELP, ...command?.flags };
}
