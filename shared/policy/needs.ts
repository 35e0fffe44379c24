import type { Profile } from "./policy.ts";

/** On a pod: JSON that holds the needs of each container, by its name. */
export const NEEDS = "kubectl-app.dev/needs";

/** It has to be linked statically, since its busybox runs inside other images. */
export const DEFAULT_TOOLS_IMAGE = "busybox:1.37.0-musl";

export const PROVED_BY = ["check", "completion", "permissions", "none"] as const;
export const NEW_VOLUME = ["works", "fails", "untried"] as const;

/** How a container's needs were proved, and on what. It changes no pod. */
export interface Proof {
  by: (typeof PROVED_BY)[number];
  image: string;
  digest?: string;
  /** A slow hash of the pod's spec, salted with the digest. */
  spec?: string;
  /** A slow hash of the check, salted with the digest. */
  check?: string;
  /** Whether the container also starts on a new volume. */
  newVolume?: (typeof NEW_VOLUME)[number];
}

/** What a container takes to run under a tight profile. */
export interface Needs {
  /** Takes the place of the pod's profile. */
  profile?: Profile;
  /** 0 means root, without `runAsNonRoot`. */
  runAsUser?: number;
  runAsGroup?: number;
  /** Paths that get an empty scratch directory. */
  writable?: string[];
  /** Paths that get a scratch copy of the image's directory, owned by the container's user. */
  writableCopy?: string[];
  /** Given back after the profile's drop. */
  capabilities?: string[];
  /** Whether it listens on a port below 1024. */
  lowPorts?: boolean;
  /** Whether it runs sudo or a setuid program. */
  escalation?: boolean;
  /** Variables, set where the container has none of that name. */
  env?: Record<string, string>;
  /** The pod's `fsGroup`, where it has none. */
  fsGroup?: number;
  /** Lets these needs replace what the author wrote in a `securityContext`, with a tighter value only. */
  tighten?: boolean;
  proof?: Proof;
}

/** An entry of a policy's `images`. */
export interface ImageNeeds extends Needs {
  match: string;
  /** Limits it to the containers of this name. */
  container?: string;
}

export const MAX_ID = 2 ** 31 - 1;
export const MAX_PATHS = 256;
/** A path also names its scratch directory, so it has the length limit of a file name. */
export const MAX_PATH_LENGTH = 240;
export const PATH_SEGMENT = "\\.?[-\\w@+][-\\w@+.]*";
export const WRITABLE_PATH = new RegExp(`^(/${PATH_SEGMENT})+$`);
export const ENV_NAME = /^[_a-zA-Z][-._a-zA-Z0-9]*$/;

/** What container runtimes grant by default, less NET_RAW: all that Pod Security `baseline` lets a container add. */
export const BASELINE_CAPABILITIES: readonly string[] =
  "AUDIT_WRITE CHOWN DAC_OVERRIDE FOWNER FSETID KILL MKNOD NET_BIND_SERVICE SETFCAP SETGID SETPCAP SETUID SYS_CHROOT".split(
    " ",
  );

/** Every capability of Linux. */
export const CAPABILITIES: readonly string[] = [
  ...BASELINE_CAPABILITIES,
  ..."AUDIT_CONTROL AUDIT_READ BLOCK_SUSPEND BPF CHECKPOINT_RESTORE DAC_READ_SEARCH IPC_LOCK IPC_OWNER".split(" "),
  ..."LEASE LINUX_IMMUTABLE MAC_ADMIN MAC_OVERRIDE NET_ADMIN NET_BROADCAST NET_RAW PERFMON SYS_ADMIN".split(" "),
  ..."SYS_BOOT SYS_MODULE SYS_NICE SYS_PACCT SYS_PTRACE SYS_RAWIO SYS_RESOURCE SYS_TIME".split(" "),
  ..."SYS_TTY_CONFIG SYSLOG WAKE_ALARM".split(" "),
];
