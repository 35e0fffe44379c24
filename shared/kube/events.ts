import { hostname } from "node:os";
import { type Client, within } from "./client.ts";
import type { Ref } from "./objects.ts";
import { EVENTS, pathOf } from "./resources.ts";

export interface EventToRecord {
  about: Ref & { uid?: string };
  /** The program that reports it. */
  component: string;
  type: "Normal" | "Warning";
  reason: string;
  message: string;
}

/** Tries once, for a few seconds: no work should wait for an Event. */
export async function recordEvent(client: Client, { about, component, ...notice }: EventToRecord): Promise<void> {
  const now = new Date().toISOString();
  const event = {
    metadata: { generateName: `${about.name}.` },
    involvedObject: about,
    source: { component, host: hostname() },
    ...notice,
    count: 1,
    firstTimestamp: now,
    lastTimestamp: now,
  };
  await client.create(pathOf(EVENTS, about.namespace), event, within(5000));
}
