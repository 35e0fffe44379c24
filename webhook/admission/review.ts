import type { PodLike } from "../../shared/defaults/context.ts";
import { isRecord } from "../../shared/json.ts";
import { POLICIES } from "../../shared/kube/resources.ts";
import { policySize } from "../../shared/system/policy-size.ts";
import { BadRequest } from "./body.ts";

export interface Review {
  uid: string;
  /** Absent unless a pod is being created or given an ephemeral container: nothing else is ever patched. */
  subject?: {
    pod: PodLike;
    namespace: string;
    /** The pod before it got the ephemeral container. */
    old?: PodLike;
  };
  /** There if a policy is being created or changed. The sizes are in bytes. */
  policy?: { name: string; size: number; oldSize: number };
}

export interface ReviewAnswer {
  allowed: boolean;
  status?: { code: number; message: string };
  patchType?: "JSONPatch";
  patch?: string;
  warnings?: string[];
}

const TYPE = { apiVersion: "admission.k8s.io/v1", kind: "AdmissionReview" };
/** Each one costs a dozen decisions. Real pods have a handful. */
const MAX_CONTAINERS = 500;
const NAMESPACE = /^[a-z0-9-]{1,63}$/;

function parse(text: string): unknown {
  try {
    // Large integers get rounded, but a patch only adds and removes: none of the pod's values goes back.
    return JSON.parse(text);
  } catch {
    throw new BadRequest(400, "the body is not JSON");
  }
}

function readPod(pod: unknown, field: string): PodLike {
  if (!isRecord(pod) || !isRecord(pod.spec) || !isRecord(pod.metadata ?? {})) {
    throw new BadRequest(400, `request.${field} is not a pod`);
  }
  const { containers, initContainers, ephemeralContainers } = pod.spec;
  let count = 0;
  for (const list of [containers, initContainers, ephemeralContainers]) count += Array.isArray(list) ? list.length : 0;
  if (count > MAX_CONTAINERS) throw new BadRequest(413, `a pod may have at most ${MAX_CONTAINERS} containers`);
  return pod;
}

function subjectOf(request: Record<string, unknown>): Review["subject"] {
  const { kind, operation, subResource, namespace } = request;
  const isCreation = operation === "CREATE" && !subResource;
  const isDebugging = operation === "UPDATE" && subResource === "ephemeralcontainers";
  if (!isRecord(kind) || kind.kind !== "Pod" || kind.group || !(isCreation || isDebugging)) return undefined;
  // A pod from a controller has no namespace of its own yet.
  if (typeof namespace !== "string" || !NAMESPACE.test(namespace)) {
    throw new BadRequest(400, "request.namespace is not the name of a namespace");
  }
  const pod = readPod(request.object, "object");
  return { pod, namespace, old: isDebugging ? readPod(request.oldObject, "oldObject") : undefined };
}

function policyOf({ kind, subResource, name, object, oldObject }: Record<string, unknown>): Review["policy"] {
  if (!isRecord(kind) || kind.kind !== POLICIES.kind || subResource || !isRecord(object)) return undefined;
  return { name: String(name), size: policySize(object), oldSize: isRecord(oldObject) ? policySize(oldObject) : 0 };
}

export function readReview(text: string): Review {
  const body = parse(text);
  if (!isRecord(body) || body.apiVersion !== TYPE.apiVersion || body.kind !== TYPE.kind) {
    throw new BadRequest(400, `the body is not an ${TYPE.kind} of ${TYPE.apiVersion}`);
  }
  const { request } = body;
  if (!isRecord(request) || typeof request.uid !== "string" || !request.uid) {
    throw new BadRequest(400, "the review has no request.uid");
  }
  return { uid: request.uid, subject: subjectOf(request), policy: policyOf(request) };
}

export function writeAnswer({ uid }: Review, answer: ReviewAnswer): string {
  return JSON.stringify({ apiVersion: TYPE.apiVersion, kind: TYPE.kind, response: Object.assign({ uid }, answer) });
}
