import { isRecord } from "../../shared/json.ts";
import { InputError } from "../app/errors.ts";
import type { Session } from "../app/session.ts";
import type { Document } from "./document.ts";
import { objectsIn } from "./objects.ts";
import { readStdin } from "./read.ts";

/** What kustomize passes to a KRM function. */
export async function readResourceList(session: Session): Promise<{ items: Document[]; functionConfig?: Document }> {
  let hasConfig = false;
  let lists = 0;
  const findObjects: typeof objectsIn = (value, _path, report) => {
    if (!isRecord(value) || value.kind !== "ResourceList") return [];
    lists++;
    const config = objectsIn(value.functionConfig ?? null, ["functionConfig"], report);
    hasConfig = config.length > 0;
    return [...config, ...objectsIn({ kind: "List", items: value.items }, [], report)];
  };
  const documents = await readStdin(session, findObjects);
  if (lists !== 1) {
    throw new InputError(
      'standard input is not one ResourceList; kustomize runs this, and "kubectl app render" reads manifests',
    );
  }
  const [first, ...rest] = documents;
  return hasConfig ? { functionConfig: first, items: rest } : { items: documents };
}
