import type { Output } from "./output.ts";

/** Lines at the bottom of a terminal that are redrawn in place. */
interface LiveView {
  show(text: string): void;
  clear(): void;
}

export async function createLiveView({ stream }: Output): Promise<LiveView> {
  const { createLogUpdate } = await import("log-update");
  const update = createLogUpdate(stream, { showCursor: true });
  return { show: (text) => update(text), clear: () => update.clear() };
}
