import type { KubeObject } from "../../../shared/kube/objects.ts";
import type { Draft } from "../validate.ts";
import { checkExpose, checkHealth, checkService } from "./network.ts";
import { checkPaths } from "./paths.ts";
import { checkReferences, checkRelations, type Inventory, inventoryOf } from "./references.ts";
import { checkContainers, checkLabels, checkPermissions, checkScaling, checkStrategy, checkType } from "./shape.ts";

const CHECKS = [
  checkContainers,
  checkType,
  checkStrategy,
  checkScaling,
  checkService,
  checkHealth,
  checkExpose,
  checkPaths,
  checkPermissions,
  checkLabels,
];

/** Adds to each draft the problems that no schema can see: those between fields, and between documents. */
export function checkAll(all: ReadonlyMap<string, Draft>, plain: KubeObject[], appNamespace: string): void {
  const drafts = [...all.values()];
  const inventories = new Map<string, Inventory>();
  for (const draft of drafts) {
    const namespace = draft.namespace ?? appNamespace;
    const inventory =
      inventories.get(namespace) ??
      inventoryOf(
        drafts.filter((other) => (other.namespace ?? appNamespace) === namespace),
        plain.filter(({ metadata }) => (metadata.namespace ?? appNamespace) === namespace),
      );
    inventories.set(namespace, inventory);
    for (const check of CHECKS) check(draft);
    checkReferences(draft, inventory);
    checkRelations(draft, all, appNamespace);
  }
}
