/** Where the API server keeps one kind of object. */
export interface Resource {
  apiVersion: string;
  kind: string;
  plural: string;
  namespaced: boolean;
}

function namespaced(apiVersion: string, kind: string, plural: string): Resource {
  return { apiVersion, kind, plural, namespaced: true };
}

function clusterWide(apiVersion: string, kind: string, plural: string): Resource {
  return { apiVersion, kind, plural, namespaced: false };
}

export const NAMESPACES = clusterWide("v1", "Namespace", "namespaces");
export const PODS = namespaced("v1", "Pod", "pods");
export const SECRETS = namespaced("v1", "Secret", "secrets");
export const CONFIG_MAPS = namespaced("v1", "ConfigMap", "configmaps");
export const SERVICES = namespaced("v1", "Service", "services");
export const SERVICE_ACCOUNTS = namespaced("v1", "ServiceAccount", "serviceaccounts");
export const LIMIT_RANGES = namespaced("v1", "LimitRange", "limitranges");
export const RESOURCE_QUOTAS = namespaced("v1", "ResourceQuota", "resourcequotas");
export const CLAIMS = namespaced("v1", "PersistentVolumeClaim", "persistentvolumeclaims");
export const EVENTS = namespaced("v1", "Event", "events");
export const DEPLOYMENTS = namespaced("apps/v1", "Deployment", "deployments");
export const REPLICA_SETS = namespaced("apps/v1", "ReplicaSet", "replicasets");
export const STATEFUL_SETS = namespaced("apps/v1", "StatefulSet", "statefulsets");
export const DAEMON_SETS = namespaced("apps/v1", "DaemonSet", "daemonsets");
export const AUTOSCALERS = namespaced("autoscaling/v2", "HorizontalPodAutoscaler", "horizontalpodautoscalers");
export const CONTROLLER_REVISIONS = namespaced("apps/v1", "ControllerRevision", "controllerrevisions");
export const JOBS = namespaced("batch/v1", "Job", "jobs");
export const CRON_JOBS = namespaced("batch/v1", "CronJob", "cronjobs");
export const REPLICATION_CONTROLLERS = namespaced("v1", "ReplicationController", "replicationcontrollers");
export const DISRUPTION_BUDGETS = namespaced("policy/v1", "PodDisruptionBudget", "poddisruptionbudgets");
export const NETWORK_POLICIES = namespaced("networking.k8s.io/v1", "NetworkPolicy", "networkpolicies");
export const ROLE_BINDINGS = namespaced("rbac.authorization.k8s.io/v1", "RoleBinding", "rolebindings");
export const CLUSTER_ROLE_BINDINGS = clusterWide(
  "rbac.authorization.k8s.io/v1",
  "ClusterRoleBinding",
  "clusterrolebindings",
);
export const CRDS = clusterWide("apiextensions.k8s.io/v1", "CustomResourceDefinition", "customresourcedefinitions");
export const MUTATING_WEBHOOKS = clusterWide(
  "admissionregistration.k8s.io/v1",
  "MutatingWebhookConfiguration",
  "mutatingwebhookconfigurations",
);
export const ADMISSION_POLICIES = clusterWide(
  "admissionregistration.k8s.io/v1",
  "ValidatingAdmissionPolicy",
  "validatingadmissionpolicies",
);
export const ADMISSION_POLICY_BINDINGS = clusterWide(
  "admissionregistration.k8s.io/v1",
  "ValidatingAdmissionPolicyBinding",
  "validatingadmissionpolicybindings",
);
export const POLICIES = clusterWide("kubectl-app.dev/v1", "WorkloadDefaults", "workloaddefaults");

export function groupVersionPath(apiVersion: string): string {
  const escaped = apiVersion.split("/").map(encodeURIComponent).join("/");
  return apiVersion.includes("/") ? `/apis/${escaped}` : `/api/${escaped}`;
}

/** The URL path of a collection or, with a name, of one object. Without a namespace it spans them all. */
export function pathOf(resource: Resource, namespace?: string, name?: string): string {
  const scope = resource.namespaced && namespace ? `/namespaces/${encodeURIComponent(namespace)}` : "";
  const object = name === undefined ? "" : `/${encodeURIComponent(name)}`;
  return `${groupVersionPath(resource.apiVersion)}${scope}/${resource.plural}${object}`;
}

/** `Accept` headers that ask for metadata alone: of one object or a watch's objects, and of a list's. */
export const METADATA = "application/json;as=PartialObjectMetadata;g=meta.k8s.io;v=v1";
export const METADATA_LIST = "application/json;as=PartialObjectMetadataList;g=meta.k8s.io;v=v1";
