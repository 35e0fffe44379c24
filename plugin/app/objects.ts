import { type KubeObject, keyOf, refOf } from "../../shared/kube/objects.ts";
import { InputError } from "../errors.ts";
import type { Document } from "../input/document.ts";

/** An object of the app, and the place in the input that it comes from. */
export type Located = Pick<Document, "object" | "locate">;

/** The `keyOf` of an object that is not placed yet: `namespace` stands in where it names none. */
export function identityOf(object: KubeObject, namespace: string): string {
  return keyOf({ ...refOf(object), namespace: object.metadata.namespace || namespace });
}

/** An app knows its objects by name: each needs one, and one of its own. */
export function requireDistinctNames(objects: Located[], namespace: string): void {
  const seen = new Map<string, Located>();
  const problems = objects.flatMap((located) => {
    const { kind, metadata } = located.object;
    if (!metadata.name) {
      const reason = metadata.generateName ? "generateName cannot be applied; " : "";
      return `${located.locate(["metadata", "generateName"])}: this ${kind} has no name: ${reason}set metadata.name`;
    }
    const identity = identityOf(located.object, namespace);
    const first = seen.get(identity);
    if (!first) seen.set(identity, located);
    const at = (each: Located): string => each.locate(["metadata", "name"]);
    return first ? `${at(located)}: ${kind} ${metadata.name} is also given at ${at(first)}; remove or rename one` : [];
  });
  if (problems.length > 0) throw new InputError(problems.join("\n"));
}
