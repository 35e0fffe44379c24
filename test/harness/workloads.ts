import { toJson } from "../../shared/json.ts";

/** A Workload's document, from the YAML of its spec or from an object. A YAML spec starts on line 5. */
export function workload(name: string, spec: string | object): string {
  const body = typeof spec === "string" ? spec : toJson(spec);
  const head = `apiVersion: kubectl-app.dev/v1\nkind: Workload\nmetadata: {name: ${name}}\nspec:\n`;
  return `${head}${body.replace(/^/gm, "  ")}\n---\n`;
}
