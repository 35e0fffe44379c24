// A revision stores no generated value, so a rollback keeps the current ones. It stores their digests, so that a
// rollback can warn about a value that has been rotated since.
import type { KubeObject } from "../../shared/kube/objects.ts";
import { dataOf } from "../../shared/kube/secret-data.ts";
import { recipeOf } from "../app/generated.ts";
import { digestOf, type Revision } from "../inventory/state.ts";
import type { Note } from "../plan/step.ts";

export function generatedDigests(objects: KubeObject[], salt: string): Revision["generated"] {
  const digests = objects.flatMap((secret) =>
    Object.keys(recipeOf(secret)?.keys ?? {}).map((key) => {
      const digest = digestOf([salt, dataOf(secret).get(key)]).slice(0, 8);
      return [`${secret.metadata.name}/${key}`, digest];
    }),
  );
  return digests.length > 0 ? Object.fromEntries(digests) : undefined;
}

export function regeneratedNotes(target: Revision | undefined, now: Revision["generated"], namespace: string): Note[] {
  const changed = Object.entries(target?.generated ?? {}).filter(([id, digest]) => now?.[id] !== digest);
  return changed.map(([id]) => {
    const [name = "", key = ""] = id.split("/");
    return { type: "generated-value-kept", ref: { apiVersion: "v1", kind: "Secret", namespace, name }, keys: [key] };
  });
}
