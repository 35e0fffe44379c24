import type { KubeObject } from "../../shared/kube/objects.ts";
import type { Owner } from "./owner.ts";
import type { Writer } from "./state.ts";

/** `force` takes fields from other managers. It is off for a create, so that two apps racing for one name conflict. */
export function serverSideApply(
  writer: Writer,
  owner: Owner,
  { path, object }: { path: string; object: KubeObject },
  options: { force: boolean; dryRun?: "All" },
): Promise<KubeObject> {
  const query = { fieldManager: owner.manager, ...options };
  return writer.request({ method: "PATCH", path, query, body: object, contentType: "application/apply-patch+yaml" });
}
