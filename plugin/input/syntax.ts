import { type Event, parseEvents, YAMLException } from "js-yaml";
import { MAX_DEPTH } from "./limits.ts";
import { errorAt, type Source } from "./source.ts";

export function eventsOf(source: Source): Event[] {
  try {
    return parseEvents(source.text, { maxDepth: MAX_DEPTH });
  } catch (error) {
    if (!(error instanceof YAMLException)) throw error;
    throw errorAt(source, error.mark?.position ?? 0, error.reason);
  }
}
