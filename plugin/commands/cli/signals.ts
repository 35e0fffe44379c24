const SIGNALS = ["SIGINT", "SIGTERM", "SIGHUP"] as const;

// Milliseconds after a signal until requests under way are aborted, until the clean-up's are, and until the process
// exits.
const CUT_WORK = 1000;
const CUT_CLEAN_UP = 3500;
const GIVE_UP = 4500;

export interface Signals {
  /**
   * From this call on, the first signal aborts the result, and the command has a few seconds to end by itself.
   * A command that waits for someone else's program to end can ask for more, in milliseconds.
   */
  interruption(extraTime?: number): AbortSignal;
  /** The signal for a request that starts now. It aborts once the time allowed after an interrupt has run out. */
  cutoff(): AbortSignal;
}

interface Hooks {
  /** Runs just before a signal kills the process. */
  onKilled?: () => void;
  /** Ends a process whose command did not end by itself in time. */
  onOverdue: () => void;
}

/** SIGINT, SIGTERM and SIGHUP kill the process at once, unless the command has asked to clean up first. */
export function handleSignals({ onKilled, onOverdue }: Hooks): Signals {
  const [interruption, work, cleanUp] = [new AbortController(), new AbortController(), new AbortController()];
  let cleansUp = false;
  let extra = 0;

  function onSignal(name: NodeJS.Signals): void {
    if (cleansUp && !interruption.signal.aborted) {
      interruption.abort();
      setTimeout(() => work.abort(), extra + CUT_WORK);
      setTimeout(() => cleanUp.abort(), extra + CUT_CLEAN_UP);
      setTimeout(onOverdue, extra + GIVE_UP);
      return;
    }
    // A second Ctrl-C ends the process now. A second SIGHUP does not, since a terminal that closes sends two.
    if (cleansUp && name === "SIGHUP") return;
    onKilled?.();
    process.removeAllListeners(name).kill(process.pid, name);
  }

  function listen(): void {
    for (const name of SIGNALS) process.off(name, onSignal).on(name, onSignal);
  }

  if (onKilled) listen();
  return {
    interruption(extraTime = extra): AbortSignal {
      extra = extraTime;
      cleansUp = true;
      listen();
      return interruption.signal;
    },
    cutoff: () => (interruption.signal.aborted ? cleanUp : work).signal,
  };
}
