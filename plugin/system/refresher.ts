// The app that `refresh install` applies.
import type { V1PodSpec, V1PolicyRule } from "@kubernetes/client-node";
import { toJson } from "../../shared/json.ts";
import type { KubeObject } from "../../shared/kube/objects.ts";
import {
  CONFIG_MAPS,
  CONTROLLER_REVISIONS,
  DAEMON_SETS,
  DEPLOYMENTS,
  EVENTS,
  SECRETS,
  STATEFUL_SETS,
} from "../../shared/kube/resources.ts";
import type { App } from "../app/app.ts";
import type { Session } from "../app/session.ts";
import { templateOf } from "../app/templates.ts";
import { parseDocuments } from "../input/parse.ts";
import { REFRESHER } from "../inventory/sources.ts";
import { READABLE } from "../refresh/phases.ts";
import { renderApp } from "../render/render-app.ts";
import { bundleConfigMap, LOADER_MOUNTS, loaderCommand, loaderVolumes, NODE_IMAGE, readBundle } from "./bundle.ts";
import { allow, bindingOf, READ, role } from "./rbac.ts";

const LABELS = { "app.kubernetes.io/name": REFRESHER };

export const REFRESHER_NODE_FLAGS = ["--max-semi-space-size=2", "--max-old-space-size=160", "--optimize-for-size"];

interface RefresherOptions {
  nodeImage?: string;
  imagePullSecret: string[];
}

const RULES: V1PolicyRule[] = [
  // To see what has changed, and how rollouts and apps are doing.
  ...allow(READ, [SECRETS, CONFIG_MAPS, ...READABLE, CONTROLLER_REVISIONS, EVENTS]),
  { apiGroups: [""], resources: ["pods/log"], verbs: ["get"] },
  // An app's state is updated, and its certificates are patched.
  ...allow(["update", "patch"], [SECRETS]),
  ...allow(["patch"], [DEPLOYMENTS, STATEFUL_SETS, DAEMON_SETS]),
  ...allow(["create"], [EVENTS]),
];

/** An option that is not given stays as the installed pod has it. */
function podSpec(bundle: Buffer, options: RefresherOptions, installed: V1PodSpec | undefined): V1PodSpec {
  const given = options.imagePullSecret.map((name) => ({ name }));
  const container = {
    name: "refresher",
    image: options.nodeImage ?? installed?.containers[0]?.image ?? NODE_IMAGE,
    command: loaderCommand(bundle).toSpliced(1, 0, ...REFRESHER_NODE_FLAGS),
    resources: { requests: { cpu: "10m", memory: "96Mi" }, limits: { memory: "256Mi" } },
    terminationMessagePolicy: "FallbackToLogsOnError",
    volumeMounts: LOADER_MOUNTS,
  };
  return {
    serviceAccountName: REFRESHER,
    automountServiceAccountToken: true,
    enableServiceLinks: false,
    nodeSelector: { "kubernetes.io/os": "linux" },
    imagePullSecrets: given.length > 0 ? given : installed?.imagePullSecrets,
    containers: [container],
    volumes: loaderVolumes(bundle, REFRESHER),
  };
}

/** It is rendered as any app is, so it gets the namespace's policies and a user that the namespace allows. */
export async function refresherApp(
  namespace: string,
  options: RefresherOptions,
  installed: KubeObject | undefined,
  session: Session,
): Promise<App> {
  const bundle = readBundle("refresher");
  const metadata = { name: REFRESHER, labels: LABELS };
  const spec = podSpec(bundle, options, installed && templateOf(installed)?.spec);
  const template = { metadata: { labels: LABELS }, spec };
  const ownRole = role("Role", metadata, RULES);
  const items = [
    { apiVersion: "v1", kind: "ServiceAccount", metadata },
    ownRole,
    bindingOf(ownRole, [{ kind: "ServiceAccount", name: REFRESHER, namespace }]),
    bundleConfigMap(bundle, REFRESHER, namespace),
    { apiVersion: "apps/v1", kind: "Deployment", metadata, spec: { selector: { matchLabels: LABELS }, template } },
  ];
  const list = toJson({ apiVersion: "v1", kind: "List", items });
  const documents = parseDocuments(list, { file: REFRESHER, directory: "." });
  const app = { name: REFRESHER, namespace };
  const settings = { ...app, profile: "hardened", fromCluster: true, policy: [], image: [], set: [] };
  return { ...app, objects: (await renderApp(documents, settings, session)).objects };
}
