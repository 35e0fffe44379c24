// Plans and steps for table tests, made without a cluster.
import { ownerOf } from "../../plugin/inventory/owner.ts";
import { refOf } from "../../shared/kube/objects.ts";

export const owner = ownerOf({ name: "shop", namespace: "prod" });

export function step(manifest, action = "create", more = {}) {
  const object = { ...manifest, metadata: { namespace: "prod", ...manifest.metadata } };
  return { ref: refOf(object), resource: { plural: `${object.kind.toLowerCase()}s` }, object, action, ...more };
}

export const plan = (fields = {}) => ({
  owner,
  steps: [],
  resizes: [],
  removals: [],
  staleEntries: [],
  notes: [],
  hooks: { pre: [], post: [] },
  ...fields,
});

export const withMetadata = (object, fields) => ({ ...object, metadata: { ...object.metadata, ...fields } });
