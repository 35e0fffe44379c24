interface Alarm {
  /** Ends early at a ring, also at one that came since the last sleep. */
  sleep(milliseconds: number): Promise<void>;
  ring(): void;
}

export function createAlarm(signal: AbortSignal): Alarm {
  let rung = false;
  let wake = (): void => {};

  function ring(): void {
    rung = true;
    wake();
  }

  signal.addEventListener("abort", ring);
  return {
    ring,
    async sleep(milliseconds): Promise<void> {
      let timer: NodeJS.Timeout | undefined;
      await new Promise<void>((resolve) => {
        wake = resolve;
        timer = setTimeout(resolve, rung ? 0 : Math.max(0, milliseconds));
      });
      clearTimeout(timer);
      rung = false;
    },
  };
}
