import { gunzipSync } from "node:zlib";
import type { V1Secret } from "@kubernetes/client-node";
import { fromJson } from "../../shared/json.ts";
import type { Typed } from "../../shared/kube/objects.ts";
import { Failure } from "../errors.ts";

/** The version of what the state's and the revisions' Secrets hold. */
export const FORMAT = "1";

export const FORMAT_ANNOTATION = "kubectl-app.dev/format";

export function decode(secret: Typed<V1Secret>, data: Buffer): unknown {
  const { name, namespace, annotations } = secret.metadata;
  const format = annotations?.[FORMAT_ANNOTATION];
  if (format !== undefined && format !== FORMAT) {
    throw new Failure(
      `Secret ${name} in namespace ${namespace} has format ${format}, from a later kubectl-app; upgrade the plugin`,
    );
  }
  try {
    return fromJson(gunzipSync(data).toString());
  } catch {
    throw new Failure(`Secret ${name} in namespace ${namespace} is damaged; restore it, or delete it and apply again`);
  }
}
