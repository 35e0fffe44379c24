import { isRecord } from "../../shared/json.ts";
import { isKind } from "../../shared/kube/objects.ts";
import { PROFILES } from "../../shared/policy/policy.ts";
import { didYouMean, InputError } from "../app/errors.ts";
import type { Document } from "../input/document.ts";
import { isPolicy } from "../input/policies.ts";
import { readResourceList } from "../input/resource-list.ts";
import { namespaceFor } from "../render/load.ts";
import { isWorkload, type RenderOptions, renderApp } from "../render/render-app.ts";
import { toYaml } from "../report/yaml.ts";
import { defineCommand } from "./cli/command.ts";
import { objectsForTool, RENDER_FLAGS, recordingWarnings, renderOptionsOf } from "./cli/rendering.ts";

const SETTINGS = ["name", "namespace", "profile", "policy"];

/** The annotations by which kustomize tracks each item through a function. */
const TRACKING =
  /^(internal\.config\.kubernetes\.io\/|config\.kubernetes\.io\/(index|path)$|(kustomize\.)?config\.k8s\.io\/id$)/;

/** A policy is used as one. A ConfigMap's keys stand for the flags of the same names. */
function optionsIn({ object, locate }: Document): Partial<RenderOptions> {
  if (isPolicy(object)) return { policyObjects: [object] };
  if (!isKind(object, "ConfigMap")) {
    throw new InputError(`the function's config is a ${object.kind}; it takes a WorkloadDefaults or a ConfigMap`);
  }
  const settings = Object.entries(isRecord(object.data) ? object.data : {}).map(([key, value]) => {
    const text = String(value);
    const at = locate(["data", key]);
    if (!SETTINGS.includes(key)) {
      const fix = didYouMean(key, SETTINGS) || `; it takes ${SETTINGS.join(", ")}`;
      throw new InputError(`${at}: unknown key "${key}" in the function's ConfigMap${fix}`);
    }
    if (key === "profile" && !PROFILES.some((profile) => profile === text))
      throw new InputError(`${at}: unknown profile "${text}"; use one of ${PROFILES.join(", ")}`);
    return [key, key === "policy" ? [text] : text];
  });
  return Object.fromEntries(settings);
}

/** `kpt fn` and `kustomize fn run` say which file an item is from, since they write the output over those files. */
function refuseToReplace({ object: { metadata } }: Document): void {
  const { annotations = {}, name } = metadata;
  const file = annotations["internal.config.kubernetes.io/path"] ?? annotations["config.kubernetes.io/path"];
  if (file === undefined || annotations["kustomize.config.k8s.io/id"]) return;
  const fix = 'use "kustomize build" or "kubectl app render", which leave your files alone';
  throw new InputError(`${file} would lose Workload ${name}, since this tool writes the output in its place; ${fix}`);
}

/** Drops kustomize's tracking annotations from a Workload. Its objects would inherit them, and be mistaken for it. */
function untracked(document: Document): Document {
  const { metadata } = document.object;
  const annotations = Object.entries(metadata.annotations ?? {}).filter(([key]) => !TRACKING.test(key));
  return {
    ...document,
    object: { ...document.object, metadata: { ...metadata, annotations: Object.fromEntries(annotations) } },
  };
}

export const command = defineCommand({
  usage: "[NAME]",
  summary: "Render as a KRM function, for kustomize; also installed as kubectl-app-krm",
  examples: [["Run it by hand", "kubectl app krm --profile restricted < resource-list.yaml"]],
  flags: RENDER_FLAGS,
  async run(args, session) {
    const recording = recordingWarnings(session);
    const { items, functionConfig } = await readResourceList(recording);
    items.filter(isWorkload).forEach(refuseToReplace);
    const options = {
      ...renderOptionsOf(args),
      namespace: await namespaceFor(args, session),
      howToName: "give the app's name under \"name\" in the function's ConfigMap, or first in its args",
      ...(functionConfig && optionsIn(functionConfig)),
    };
    const documents = items.map((item) => (isWorkload(item) ? untracked(item) : item));
    const rendered = await renderApp(documents, options, recording);
    const objects = objectsForTool(rendered, args.includeSecrets, recording);
    const results = [...recording.warnings].map((message) => ({ message, severity: "warning" }));
    session.stdout.write(
      toYaml({ apiVersion: "config.kubernetes.io/v1", kind: "ResourceList", items: objects, results }),
    );
    return 0;
  },
});
