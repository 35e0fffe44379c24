import type { V1Container } from "@kubernetes/client-node";
import { sortKeys } from "../../../shared/json.ts";
import { imageMatcher } from "../../../shared/policy/image-pattern.ts";
import { NEED_NAMES } from "../../../shared/policy/need-fields.ts";
import type { ImageNeeds, Needs } from "../../../shared/policy/needs.ts";

export function isEntryFor(entry: ImageNeeds, { name, image }: Pick<V1Container, "name" | "image">): boolean {
  return (entry.container ?? name) === name && imageMatcher(image)(entry.match);
}

/** The needs alone, in one order, so that the same needs always print as the same bytes. */
export function inOrder(needs: Needs): Needs {
  const stated = NEED_NAMES.filter((name) => needs[name] !== undefined);
  const fields = stated.map((name) => {
    const value = needs[name];
    return [name, Array.isArray(value) ? value.toSorted() : sortKeys(value)];
  });
  return Object.fromEntries(fields);
}
