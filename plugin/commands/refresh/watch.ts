import { recordEvent } from "../../../shared/kube/events.ts";
import { startClock } from "../../../shared/kube/timing.ts";
import { REFRESHER } from "../../inventory/sources.ts";
import { type LoopEvent, type LoopOptions, refreshContinuously } from "../../refresh/loop.ts";
import { createLoopPrinter, noticesOf } from "../../report/refresh.ts";
import type { CommandSession } from "../cli/session.ts";

/** `refresh --watch`, which is also all that the installed refresher runs. */
export async function refreshUntilStopped(
  { name, timeout }: Pick<LoopOptions, "name" | "timeout">,
  session: CommandSession,
): Promise<number> {
  const cluster = await session.cluster();
  startClock(cluster.client, 0);
  const print = createLoopPrinter(session, cluster.namespace);

  function emit(event: LoopEvent): void {
    print(event);
    for (const notice of noticesOf(event)) {
      recordEvent(cluster.client, { ...notice, component: REFRESHER }).catch((error) =>
        print({ type: "error", error }),
      );
    }
  }

  await refreshContinuously(cluster, { name, timeout, emit, signal: session.interruption() });
  return 0;
}
