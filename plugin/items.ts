import { isRecord } from "../shared/json.ts";

/** The maps in a list of the input. The API server has yet to judge it, so it may be no list, or hold nulls. */
export function itemsOf<Item>(list: Item[] | undefined): Item[] {
  return Array.isArray(list) ? list.filter(isRecord) : [];
}
