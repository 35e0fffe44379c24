import { isRecord, parseRecord } from "../json.ts";
import { mistakeInNeeds } from "../policy/need-fields.ts";
import { NEEDS, type Needs } from "../policy/needs.ts";
import type { Draft } from "./draft.ts";

const quoted = (text: string): string => JSON.stringify(text.slice(0, 64));

function problemWith(needs: unknown): string | undefined {
  const mistake = mistakeInNeeds(needs);
  return mistake && `${mistake.path.join(".") || "the entry"} ${mistake.text}`;
}

export interface AnnotatedNeeds {
  /** By container. An entry with a mistake is left out whole. */
  valid: Map<string, Needs>;
  warnings: string[];
}

export function readNeedsAnnotation(pod: Draft): AnnotatedNeeds {
  const valid = new Map<string, Needs>();
  const warnings: string[] = [];
  const text = pod.annotation(NEEDS);
  if (text === undefined) return { valid, warnings };
  const entries = parseRecord(text);
  if (!entries) warnings.push(`annotation ${NEEDS} is ignored: it must be a JSON object of needs by container name`);
  const names = new Set(pod.containers.map(({ name }) => name));
  for (const [name, needs] of Object.entries(entries ?? {})) {
    const problem = names.has(name) ? problemWith(needs) : "the pod has no such container";
    const lost = isRecord(needs) && needs.profile ? ", and its profile with them" : "";
    if (problem) warnings.push(`the needs of ${quoted(name)} in annotation ${NEEDS} are ignored${lost}: ${problem}`);
    else valid.set(name, needs as Needs);
  }
  return { valid, warnings };
}
