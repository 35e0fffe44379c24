import type { KubeObject } from "../../shared/kube/objects.ts";
import { dataOf } from "../../shared/kube/secret-data.ts";
import { generatedKeys } from "../app/generated.ts";
import type { Refusal } from "./step.ts";

/** No revision holds a generated value, so no rollback could bring back one that was overwritten. */
export function lossOfGenerated(object: KubeObject, live: KubeObject): Refusal | undefined {
  const [old, next] = [dataOf(live), dataOf(object)];
  const lost = generatedKeys(live).filter(
    (key) => old.get(key) && old.get(key) !== next.get(key) && !generatedKeys(object).includes(key),
  );
  if (lost.length === 0) return undefined;
  const { name, namespace } = live.metadata;
  const patch = JSON.stringify({ data: Object.fromEntries(lost.map((key) => [key, null])) });
  const mend = `supply the same value, or discard it first: kubectl patch secret ${name} -n ${namespace} -p '${patch}'`;
  return { message: `would lose the generated value of ${lost.join(", ")} for good; ${mend}` };
}
