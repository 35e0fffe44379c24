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
  /** Whether any of it is looser than the profile, so that only `tighten` gets past it. */
  isLoose: boolean;
}

/** What is known of a container before any trial. */
export interface ContainerFacts {
  name: string;
  image: string;
  /** What can show that it does its job: its check, or that it runs to its end. */
  test?: "check" | "completion";
  authored: Authored;
  /** The user that the defaults give it if no need names one. */
  defaultUid?: number;
  /** The UIDs that the namespace assigns, as OpenShift does. */
  assigned?: { first: number; last: number };
  /** Those that the pod gives each of its processes. */
  groups: number[];
  /** The names of the variables that its author sets. */
  variables: string[];
  declaredPorts: number[];
  /** Where its author mounts something. */
  mounts: string[];
  data: Data[];
  /** `fsGroup` reaches each claim of a pod, so it is "forbidden" if another workload mounts one of them. */
  fsGroup: "authored" | "allowed" | "forbidden";
  /** Whether its pod has an API token as written, which the defaults withhold. */
  losesToken: boolean;
  /** The needs that it runs on today, or that an earlier result gave the same image. */
  inForce?: Needs;
  /** The fields that its needs cannot be stated in, as in a chart that has no key for them. */
  unavailable: readonly Grant["field"][];
  /** From the pods that really serve. A look at one that does not run it as written lists no processes. */
  live: { observations: Observation[]; denials: Denial[]; unread: Unread[] };
}

/** A container, with what the survey and the control have shown of it. */
export interface Seen extends ContainerFacts {
  survey: Survey;
  /** Who it starts as. Unknown where no pod is admitted as written, unless its author or a live pod says. */
  startsAs?: Observation["user"];
  /** The latest look at each pod that runs it as written. */
  current: Observation[];
  /** Every look, also at pods that are locked down already. */
  observations: Observation[];
}
