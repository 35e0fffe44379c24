import { valueAt } from "../../shared/json.ts";
import type { KubeObject } from "../../shared/kube/objects.ts";
import { POLICIES } from "../../shared/kube/resources.ts";
import { didYouMean, inputErrorOf } from "../app/errors.ts";
import type { Document } from "./document.ts";

export function isPolicy({ apiVersion, kind }: KubeObject): boolean {
  return kind === POLICIES.kind && apiVersion.startsWith("kubectl-app.dev/");
}

/** Refuses the policies among these documents that cannot be used, while their places are still known. */
export async function checkPolicies(documents: Document[]): Promise<void> {
  const policies = documents.filter(({ object }) => isPolicy(object));
  if (policies.length === 0) return;
  const { parsePolicy } = await import("../../shared/policy/parse.ts");
  const lines = policies.flatMap(({ object, locate }) =>
    (parsePolicy(object).problems ?? []).map(({ path, message, known = [], choices }) => {
      const suggestion = choices
        ? didYouMean(String(valueAt(object, path)), choices)
        : didYouMean(String(path.at(-1)), known);
      return `${locate(path)}: ${[object.kind, object.metadata.name].join(" ").trim()}: ${message}${suggestion}`;
    }),
  );
  if (lines.length > 0) throw inputErrorOf(lines);
}
