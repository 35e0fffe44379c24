import { posix } from "node:path";
import type { V1Container, V1PodSpec, V1Volume } from "@kubernetes/client-node";
import { SECURITY_PROFILE, WAIT_FOR } from "../../../shared/defaults/pod.ts";
import type { KubeObject } from "../../../shared/kube/objects.ts";
import { NEEDS } from "../../../shared/policy/needs.ts";
import type { PodTemplate } from "../../app/templates.ts";
import { merge } from "../../input/merge.ts";
import type { ContainerSpec } from "../schema/container.ts";
import type { Spec } from "../schema/workload.ts";
import { entriesOf, isJobOrCronJob, type ResolvedWorkload, selectorLabelsOf, unlessEmpty } from "../workload.ts";
import { accountSettingsOf } from "./account.ts";
import { containerOf } from "./container.ts";
import { preStopOf, spreadOf } from "./rollout.ts";
import { pullSecretOf } from "./secrets.ts";
import { needsAnnotationOf, ownUserOf, podSecurityContextOf, securityOf } from "./security.ts";
import { filesOf, mountsOf, podMountsOf, type VolumeAndMount } from "./volumes.ts";

/** A further container with no image of its own is the main one's program, and needs its environment. */
function withMainImage(main: Spec, spec: ContainerSpec): ContainerSpec {
  if (spec.image) return spec;
  const envFrom = [...(main.envFrom ?? []), ...(spec.envFrom ?? [])];
  return { ...spec, image: main.image, env: { ...main.env, ...spec.env }, envFrom };
}

/** The pod template, and the ConfigMaps of its files, which are named after `owner`. */
export function podOf(
  workload: ResolvedWorkload,
  owner = workload.name,
): { template: PodTemplate; configMaps: KubeObject[] } {
  const { name, spec } = workload;
  const configMaps: KubeObject[] = [];
  const volumes = new Map<string, V1Volume>();

  function mount(container: ContainerSpec, shared: VolumeAndMount[]): VolumeAndMount[] {
    const files = filesOf(owner, container, workload.contents);
    configMaps.push(...files.objects);
    const all = [...shared, ...mountsOf(container), ...files.mounts];
    const mounts = [...new Map(all.map((each) => [posix.resolve(each.mountPath), each])).values()];
    for (const { volume } of mounts) if (Object.keys(volume).length > 1) volumes.set(volume.name, volume);
    return mounts;
  }

  const shared = mount(spec, podMountsOf(workload));
  const health = spec.health ?? (isJobOrCronJob(spec) ? false : {});
  const further = (members: Spec["sidecars"], more: Partial<V1Container>): V1Container[] =>
    entriesOf(members).map(([member, own]) => {
      const fields = { ...more, securityContext: ownUserOf(spec, own) };
      return containerOf(member, withMainImage(spec, own), mount(own, shared), fields);
    });
  const account = accountSettingsOf(workload);
  const pullSecret = pullSecretOf(workload);
  const pod: V1PodSpec = {
    serviceAccountName: account.name,
    automountServiceAccountToken: account.token,
    imagePullSecrets: pullSecret ? [{ name: pullSecret }] : undefined,
    // A Service named "db" would set DB_PORT=tcp://…, which programs take for their own setting.
    enableServiceLinks: false,
    restartPolicy: isJobOrCronJob(spec) ? "Never" : undefined,
    securityContext: podSecurityContextOf(spec),
    topologySpreadConstraints: spreadOf(workload),
    initContainers: unlessEmpty([...further(spec.sidecars, { restartPolicy: "Always" }), ...further(spec.init, {})]),
    containers: [containerOf(name, { ...spec, health }, shared, { lifecycle: preStopOf(spec) })],
    volumes: unlessEmpty([...volumes.values()]),
  };
  const { profile } = securityOf(spec);
  const needs = needsAnnotationOf(workload);
  const annotations = {
    ...spec.podAnnotations,
    ...(profile && { [SECURITY_PROFILE]: profile }),
    ...(needs && { [NEEDS]: needs }),
    ...(spec.waitFor?.length && { [WAIT_FOR]: spec.waitFor.join(", ") }),
  };
  const labels = { ...spec.podLabels, ...selectorLabelsOf(name, workload.app) };
  const metadata = { labels, annotations: unlessEmpty(annotations) };
  return { template: { metadata, spec: merge(pod, spec.pod) }, configMaps };
}
