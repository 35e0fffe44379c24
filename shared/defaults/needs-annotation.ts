import { parseRecord } from "../json.ts";
import { mistakeInNeeds } from "../policy/need-fields.ts";
import { NEEDS, type Needs } from "../policy/needs.ts";
import type { Draft } from "./draft.ts";

const quoted = (text: string): string => JSON.stringify(text.slice(0, 64));

function problemWith(needs: unknown): string | undefined {
  const mistake = mistakeInNeeds(needs);
  return mistake && `${mistake.path.join(".") || "the entry"} ${mistake.text}`;
}

/** The needs in the pod's annotation, by container. An entry with a mistake is left out whole, with a warning. */
export function readNeedsAnnotation(pod: Draft): Map<string, Needs> {
  const valid = new Map<string, Needs>();
  const text = pod.annotation(NEEDS);
  if (text === undefined) return valid;
  const warn = (reason: string): void => pod.skip(["metadata", "annotations", NEEDS], { reason, warning: true });
  const entries = parseRecord(text);
  if (!entries) warn(`annotation ${NEEDS} is ignored: it must be a JSON object of needs by container name`);
  const names = new Set(pod.containers.map(({ name }) => name));
  for (const [name, needs] of Object.entries(entries ?? {})) {
    const problem = names.has(name) ? problemWith(needs) : "the pod has no such container";
    if (problem) warn(`the needs of ${quoted(name)} in annotation ${NEEDS} are ignored: ${problem}`);
    else valid.set(name, needs as Needs);
  }
  return valid;
}
