// Where an update has to differ from the input, because of what the live object has become.
import { isRecord, valueAt } from "../../shared/json.ts";
import { groupKind, isKind, type KubeObject } from "../../shared/kube/objects.ts";
import { CRDS } from "../../shared/kube/resources.ts";
import { dataOf } from "../../shared/kube/secret-data.ts";
import { RESTARTED_AT } from "../app/app.ts";
import { templateOf, templatePath } from "../app/templates.ts";
import type { Owner } from "../inventory/owner.ts";
import { appliersOf, othersFields, owns } from "./managed-fields.ts";
import { withLiveClaimSizes } from "./storage.ts";
import { webhooksOf } from "./waves.ts";

/** A field that may hold a placeholder: the map that has it, and its path in `managedFields`. */
interface Slot {
  holder: unknown;
  field: string;
  managed: string[];
}

function slotsOf(object: KubeObject): Slot[] {
  const at = (path: string[], field: string): Slot => ({
    holder: valueAt(object, path),
    field,
    managed: [...path, field].map((name) => `f:${name}`),
  });
  if (isKind(object, "Secret")) return [...dataOf(object).keys()].map((key) => at(["data"], key));
  if (isKind(object, "APIService.apiregistration.k8s.io")) return [at(["spec"], "caBundle")];
  if (isKind(object, groupKind(CRDS))) return [at(["spec", "conversion", "webhook", "clientConfig"], "caBundle")];
  return webhooksOf(object).map(({ name, clientConfig }) => ({
    holder: clientConfig,
    field: "caBundle",
    managed: ["f:webhooks", `k:${JSON.stringify({ name })}`, "f:clientConfig", "f:caBundle"],
  }));
}

function isPlaceholder({ holder, field }: Slot, { kind, metadata }: KubeObject): boolean {
  const text = Buffer.from(String(valueAt(holder, [field]) ?? ""), "base64").toString();
  if (kind === "Secret") return text.trim() === "";
  // cert-manager and OpenShift replace even a real certificate when they are asked to inject theirs.
  const isInjected = Object.keys(metadata.annotations ?? {}).some((key) => key.includes("/inject-"));
  return isInjected || !text.includes("BEGIN CERTIFICATE");
}

/**
 * Leaves out each placeholder whose field someone else has written since. Charts ship those for values that a
 * controller fills in, and putting one back would cause an outage.
 */
function withoutFilledPlaceholders(object: KubeObject, live: KubeObject, owner: Owner): KubeObject {
  if (slotsOf(object).length === 0) return object;
  const others = othersFields(live, owner);
  const copy = structuredClone(object);
  for (const slot of slotsOf(copy)) {
    if (isRecord(slot.holder) && isPlaceholder(slot, copy) && valueAt(others, slot.managed))
      delete slot.holder[slot.field];
  }
  return copy;
}

/** The API server copies `serviceAccountName` to an old alias, and back from there when the name is dropped. */
function withoutAccountAlias(object: KubeObject, live: KubeObject, owner: Owner): KubeObject {
  const { serviceAccountName, serviceAccount } = templateOf(object)?.spec ?? {};
  const path = [...(templatePath(object) ?? []), "spec", "serviceAccountName"].map((field) => `f:${field}`);
  const wasOurs = appliersOf(live, owner).some((entry) => valueAt(entry?.fieldsV1, path));
  if (serviceAccountName || serviceAccount || !wasOurs) return object;
  const copy = structuredClone(object);
  Object.assign(templateOf(copy)?.spec ?? {}, { serviceAccount: "" });
  return copy;
}

/** Putting our own time back after a later `kubectl rollout restart` would restart the pods once more. */
function withoutEarlierRestart(object: KubeObject, live: KubeObject, owner: Owner): KubeObject {
  const path = [...(templatePath(object) ?? []), "metadata", "annotations", RESTARTED_AT];
  const timeOf = (one: KubeObject): number => Date.parse(String(valueAt(one, path)));
  if (!(timeOf(live) > timeOf(object)) || owns(live, owner, ...path)) return object;
  const copy = structuredClone(object);
  const metadata = templateOf(copy)?.metadata ?? {};
  const { [RESTARTED_AT]: _ours, ...others } = metadata.annotations ?? {};
  metadata.annotations = Object.keys(others).length > 0 ? others : undefined;
  return copy;
}

export function adjustToLive(object: KubeObject, live: KubeObject, owner: Owner): KubeObject {
  const adjustments = [withLiveClaimSizes, withoutAccountAlias, withoutEarlierRestart, withoutFilledPlaceholders];
  return adjustments.reduce((adjusted, adjust) => adjust(adjusted, live, owner), object);
}
