import type { Needs } from "../../../shared/policy/needs.ts";
import type { Data } from "./access.ts";
import type { Denial } from "./denials.ts";
import type { Grant } from "./need.ts";
import type { Observation, Survey } from "./observation.ts";
import type { Unread } from "./trial.ts";

/** What its author wrote in the security contexts of the container and its pod. */
export interface Authored {
  uid?: number;
  gid?: number;
  isNonRoot: boolean;
  isReadOnly: boolean;
  allowsEscalation?: boolean;
  capabilities: string[];
  /** Whether any of these settings is looser than the profile, so that the result needs `tighten` to replace it. */
  isLoose: boolean;
}

/** What is known of a container before any trial. */
export interface ContainerFacts {
  name: string;
  image: string;
  /** How a trial can tell that it works: by the user's check, or by running to completion. */
  test?: "check" | "completion";
  authored: Authored;
  /** The user that the defaults give it if no need names one. */
  defaultUid?: number;
  /** The UIDs that the namespace assigns, as OpenShift does. */
  assigned?: { first: number; last: number };
  /** The supplementary groups that the pod gives each of its processes. */
  groups: number[];
  /** The names of the variables that its author sets. */
  variables: string[];
  declaredPorts: number[];
  /** The paths at which its spec mounts a volume. */
  mounts: string[];
  data: Data[];
  /** `fsGroup` reaches each claim of a pod, so it is "forbidden" if another workload mounts one of them. */
  fsGroup: "authored" | "allowed" | "forbidden";
  /** Whether the pod has an API token today that the defaults would take away. */
  losesToken: boolean;
  /** The needs that it runs on today, or that an earlier result gave the same image. */
  inForce?: Needs;
  /** The kinds of need that it cannot be given, for example because its chart has no value for them. */
  unavailable: readonly Grant["field"][];
  /** What its live pods show. For a pod that is locked down already, or runs another image, no processes are listed. */
  live: { observations: Observation[]; denials: Denial[]; unread: Unread[] };
}

/** A container, with what the survey (a listing of its image) and the control (its pod, unchanged) have shown. */
export interface Seen extends ContainerFacts {
  survey: Survey;
  /** The user that it starts as. If the namespace refuses the unchanged pod, only its spec or a live pod can tell. */
  startsAs?: Observation["user"];
  /** The latest observation of each pod that runs it as its author wrote it. */
  current: Observation[];
  /** All observations, including those of pods that are locked down already. */
  observations: Observation[];
}
