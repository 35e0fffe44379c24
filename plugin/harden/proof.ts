import { scrypt } from "node:crypto";
import { promisify } from "node:util";
import type { V1Container, V1EnvVar, V1LifecycleHandler, V1Volume } from "@kubernetes/client-node";
import { accountOf, items } from "../../shared/defaults/pod.ts";
import { findVolume } from "../../shared/defaults/volumes.ts";
import { isRecord, sortKeys, toJson } from "../../shared/json.ts";
import type { Cluster } from "../../shared/kube/cluster.ts";
import { isKind, type KubeObject } from "../../shared/kube/objects.ts";
import { CONFIG_MAPS, pathOf } from "../../shared/kube/resources.ts";
import { inParallel } from "../../shared/parallel.ts";
import type { Proof } from "../../shared/policy/needs.ts";
import type { Profile } from "../../shared/policy/policy.ts";
import { usesOf } from "../app/templates.ts";
import { runsToCompletion, type Subject } from "./subject.ts";

// Hashes what a result was proved on. The hashes are the same for a file and a live object, in any namespace or
// release.

/** All that the hashes of a proof depend on, besides the workload. */
export interface ProofInputs {
  profile: Profile;
  /** The content of each ConfigMap that a workload reads, by its name. */
  configMaps: ReadonlyMap<string, unknown>;
}

/** The ConfigMaps that the workloads read. One in the input takes the place of the cluster's, as it does in a trial. */
export async function readConfigMaps(
  subjects: readonly Subject[],
  input: readonly KubeObject[],
  cluster: Cluster,
): Promise<ProofInputs["configMaps"]> {
  const uses = subjects.flatMap(({ template }) => usesOf(template.spec));
  const names = [...new Set(uses.flatMap(({ kind, name }) => (kind === CONFIG_MAPS.kind && name) || []))];
  const contents = await inParallel(names, async (name) => {
    const given = input.find((object) => isKind(object, CONFIG_MAPS.kind) && object.metadata.name === name);
    const found = given ?? (await cluster.client.get(pathOf(CONFIG_MAPS, cluster.namespace, name)));
    return [name, { data: found?.data, binaryData: found?.binaryData }] as const;
  });
  return new Map(contents);
}

/** To Kubernetes, an empty field is the same as none. */
function withoutEmpty(value: unknown): unknown {
  if (Array.isArray(value)) return value.length > 0 ? value.map(withoutEmpty) : undefined;
  if (!isRecord(value)) return value === "" ? undefined : (value ?? undefined);
  const fields = Object.entries(value).map(([key, each]) => [key, withoutEmpty(each)]);
  const kept = fields.filter(([, each]) => each !== undefined);
  return kept.length > 0 ? Object.fromEntries(kept) : undefined;
}

const USUAL_MODE = 0o644;

/** What can change the container's needs, without the names of other objects and the API server's defaults. */
function behaviourOf(container: V1Container, subject: Subject, { profile, configMaps }: ProofInputs): unknown {
  const { spec } = subject.template;
  const { command, args, workingDir, securityContext, lifecycle } = container;
  const content = (reference?: { name?: string }): unknown => reference && configMaps.get(reference.name ?? "");
  const action = ({ exec, httpGet }: V1LifecycleHandler = {}): unknown => [
    exec?.command,
    httpGet?.path?.replace(/^\/$/, ""),
  ];

  function variable({ name, value, valueFrom }: V1EnvVar): unknown {
    const { configMapKeyRef, secretKeyRef, fieldRef } = valueFrom ?? {};
    return {
      name,
      value,
      key: (configMapKeyRef ?? secretKeyRef)?.key ?? fieldRef?.fieldPath,
      from: content(configMapKeyRef),
    };
  }

  function source({ name: _, ...volume }: V1Volume): unknown {
    const { configMap, secret, projected } = volume;
    const files = configMap ?? secret ?? projected;
    const contents = [configMap, ...items(projected?.sources).map((each) => each.configMap)].map(content);
    const mode = files && (files.defaultMode ?? USUAL_MODE);
    return {
      type: Object.keys(volume)[0] ?? "persistentVolumeClaim",
      mode,
      items: (configMap ?? secret)?.items,
      contents,
    };
  }

  return {
    profile,
    ends: runsToCompletion(subject),
    pod: spec.securityContext,
    account: [accountOf(spec) === "default", spec.automountServiceAccountToken],
    process: { command, args, workingDir, securityContext },
    actions: [
      lifecycle?.postStart,
      lifecycle?.preStop,
      container.startupProbe,
      container.readinessProbe,
      container.livenessProbe,
    ].map((each) => action(each ?? undefined)),
    ports: items(container.ports).map(({ containerPort }) => containerPort),
    env: items(container.env).map(variable),
    envFrom: items(container.envFrom).map(({ prefix, configMapRef }) => ({
      prefix,
      from: content(configMapRef) ?? "secret",
    })),
    mounts: items(container.volumeMounts).map(({ name, mountPath, subPath, subPathExpr, readOnly }) => ({
      at: { mountPath, subPath, subPathExpr, readOnly: readOnly || undefined },
      source: source(findVolume(spec, name) ?? { name }),
    })),
  };
}

/** Many can read a policy, and a spec or a check may hold a password, so the hash is slow to make guessing costly. */
async function slowHash(value: unknown, salt: string): Promise<string> {
  const hash = promisify<string, string, number, { N: number }, Buffer>(scrypt);
  return (await hash(toJson(sortKeys(withoutEmpty(value) ?? null)), salt, 16, { N: 2 ** 13 })).toString("hex");
}

/** The fields of a proof that identify what was tried: the image, and hashes of the spec and the checks. */
export async function subjectOfProof(
  container: V1Container,
  digest: string | undefined,
  subject: Subject,
  setting: ProofInputs,
): Promise<Omit<Proof, "by">> {
  const { name, image = "" } = container;
  const checks = subject.checks.get(name);
  const [spec, check] = await Promise.all([
    slowHash(behaviourOf(container, subject, setting), digest ?? image),
    checks && slowHash(checks, digest ?? image),
  ]);
  return { image, digest, spec, check };
}
