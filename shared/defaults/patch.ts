import type { PodLike } from "./context.ts";
import type { Decision } from "./decision.ts";
import { Editor } from "./editor.ts";

interface PatchOperation {
  op: "add" | "remove";
  path: string;
  value?: unknown;
}

const SPECIAL = /[~/]/;

function pointer(path: Decision["path"]): string {
  let text = "";
  for (const key of path) {
    text += `/${typeof key === "string" && SPECIAL.test(key) ? key.replaceAll("~", "~0").replaceAll("/", "~1") : key}`;
  }
  return text;
}

/** The JSON Patch that carries out the decisions on the pod that they were made for. Empty if nothing changes. */
export function toPatch(pod: PodLike, decisions: readonly Decision[]): PatchOperation[] {
  const editor = new Editor(pod);
  for (const { action, path, value } of decisions) {
    if (action === "add") editor.add(path, value);
    else if (action === "remove") editor.remove(path);
  }
  return editor.operations.map(({ op, path, value }) =>
    op === "add" ? { op, path: pointer(path), value } : { op, path: pointer(path) },
  );
}
