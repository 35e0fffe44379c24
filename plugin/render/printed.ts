import type { KubeObject } from "../../shared/kube/objects.ts";
import { InputError } from "../app/errors.ts";
import { isWorkloadSecret, recipeOf } from "../app/generated.ts";
import { nameBeforeJobs } from "./hashes.ts";
import type { Rendered } from "./render-app.ts";

/** Why a Secret is not printed. It gets no placeholder, since applying one would make that the real password. */
function whyLeftOut(object: KubeObject, includeSecrets: boolean): string | undefined {
  if (recipeOf(object)) return '"kubectl app apply" generates it in the cluster';
  return isWorkloadSecret(object) && !includeSecrets ? "--include-secrets prints it" : undefined;
}

/** The objects for another tool to apply, and a note on each Secret that is not among them. */
export function printedObjects(
  rendered: Rendered,
  includeSecrets: boolean,
): { objects: KubeObject[]; leftOut: string[] } {
  const leftOut: string[] = [];
  const objects = nameBeforeJobs(rendered.objects).filter((object) => {
    const reason = whyLeftOut(object, includeSecrets);
    if (reason) leftOut.push(`left out Secret ${object.metadata.name}: ${reason}`);
    return !reason;
  });
  return { objects, leftOut };
}

/** For output that another tool applies at once: its pods would wait for ever for these Secrets. */
export function refuseGeneratedSecrets({ sources }: Rendered): void {
  const why = 'is generated, which only "kubectl app apply" can do; make a Secret in another way, and refer to that';
  const problems = sources
    .filter(({ object }) => recipeOf(object))
    .map(({ object, locate }) => `${locate()}: Secret ${object.metadata.name} ${why}`);
  if (problems.length > 0) throw new InputError(problems.join("\n"));
}
