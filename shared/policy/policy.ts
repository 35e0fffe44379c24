import type { ImageNeeds } from "./needs.ts";

// Written out, not inferred from the schema, so that the package's types need no zod. The schema is checked against them.

export const PROFILES = ["auto", "none", "baseline", "restricted", "hardened"] as const;
export type Profile = (typeof PROFILES)[number];

/** The groups of rules that a policy or a pod can switch off. */
export const AREAS = [
  "security",
  "init",
  "annotations",
  "serviceAccount",
  "resources",
  "env",
  "mounts",
  "labels",
  "scheduling",
] as const;
export type Area = (typeof AREAS)[number];

// Names that the defaults or the API server give to parts of a pod, and that a policy therefore may not use.
export const APP_INIT = "app-init";
export const OUR_VOLUMES = "kubectl-app-";
export const API_TOKEN_VOLUMES = "kube-api-access-";
export const API_TOKEN_PATH = "/var/run/secrets/kubernetes.io/serviceaccount";

export interface Selector {
  matchLabels?: Record<string, string>;
  matchExpressions?: { key: string; operator: "In" | "NotIn" | "Exists" | "DoesNotExist"; values?: string[] }[];
}

export type Quantities = Record<string, string | number | undefined>;

export interface Resources {
  requests?: Quantities;
  limits?: Quantities;
}

/** A Kubernetes container, with where it goes and what it hands to the app. */
export interface InitContainer {
  name: string;
  image: string;
  position?: "first" | "last";
  share?: { path: string; env?: Record<string, string>; appendEnv?: Record<string, string> };
  restartPolicy?: "Always";
  resources?: Resources;
  volumeMounts?: { name: string; mountPath: string; readOnly?: boolean; subPath?: string }[];
  securityContext?: {
    runAsUser?: number;
    runAsGroup?: number;
    readOnlyRootFilesystem?: boolean;
    capabilities?: { add?: string[]; drop?: string[] };
  };
  [field: string]: unknown;
}

export interface Token {
  audience: string;
  path: string;
  expirationSeconds?: number;
  env?: string;
}

/** A ConfigMap or a Secret, as NAME for a directory or as NAME/KEY for one file. */
export interface Mount {
  configMap?: string;
  secret?: string;
  mode?: number;
  optional?: boolean;
}

export interface Toleration {
  key: string;
  operator?: "Equal" | "Exists";
  value?: string;
  effect?: "NoSchedule" | "PreferNoSchedule" | "NoExecute";
  tolerationSeconds?: number;
}

export interface ContainerSelector {
  images?: string[];
  names?: string[];
}

export interface AcceptedRisk {
  /** The rule that `audit` names. */
  risk: string;
  reason: string;
  /** The last day on which it counts, as YYYY-MM-DD. */
  until: string;
}

export interface PolicySpec {
  priority?: number;
  namespaceSelector?: Selector;
  podSelector?: Selector;
  skip?: Area[];
  security?: { profile?: Profile; runAsUser?: number | "image"; appArmor?: boolean };
  waitFor?: { image?: string };
  initContainers?: InitContainer[];
  annotations?: Record<string, string>;
  serviceAccount?: { name?: string; automountToken?: boolean; imagePullSecrets?: string[]; tokens?: Token[] };
  images?: ImageNeeds[];
  tools?: { image?: string };
  containerSelector?: ContainerSelector;
  resources?: Resources;
  env?: Record<string, string>;
  appendEnv?: Record<string, string>;
  mounts?: Record<string, Mount>;
  labels?: Record<string, string>;
  tolerations?: Toleration[];
  nodeSelector?: Record<string, string>;
  acceptedRisks?: AcceptedRisk[];
}

/** These fields are never read. They let a whole Kubernetes object be written as a literal. */
export interface ObjectType {
  apiVersion?: string;
  kind?: string;
}

/** A `WorkloadDefaults` object. */
export interface Policy extends ObjectType {
  metadata: { name: string };
  spec: PolicySpec;
}
