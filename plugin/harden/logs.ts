import { createInterface } from "node:readline";
import type { Client } from "../../shared/kube/client.ts";
import { type LogRequest, openContainerLog } from "../../shared/kube/container-log.ts";
import { ignoring } from "../../shared/kube/errors.ts";
import { isOurLine } from "./scripts/lines.ts";
import { type Denial, denialsIn, keyOfDenial } from "./search/denials.ts";

/** Past this many distinct denials, the log counts as not read in full. */
const MOST_DENIALS = 1000;
const LAST_LINES = 40;

/** One run of a container, as its log tells it. The log is read line by line, however long it is. */
export class Log {
  readonly denials = new Map<string, Denial>();
  /** The last lines that the program printed. `ours` has every line that our scripts printed. */
  readonly last: string[] = [];
  readonly ours: string[] = [];
  private hasTooMany = false;
  /** Whether lines may have been missed between the last two reads. */
  private hasGap = false;
  /** The time stamp of the last line that has been read. */
  private readUntil: string | undefined;

  constructor(
    private readonly client: Client,
    private readonly source: Pick<LogRequest, "namespace" | "pod"> & { container: string },
  ) {}

  get isWhole(): boolean {
    return !this.hasTooMany && !this.hasGap;
  }

  private noteDenials(line: string): void {
    for (const denial of denialsIn(this.source.container, line)) {
      if (this.denials.size < MOST_DENIALS) this.denials.set(keyOfDenial(denial), denial);
      else this.hasTooMany ||= !this.denials.has(keyOfDenial(denial));
    }
  }

  private note(line: string): void {
    if (isOurLine(line)) this.ours.push(line);
    else if (line.trim() && this.last.push(line) > LAST_LINES) this.last.shift();
  }

  /**
   * Reads from the last line that it has. If that is gone, the kubelet has rotated the log, or the container has
   * restarted and its log is now the previous one. Resolves with whether there was a log.
   */
  async read(previous: boolean, signal: AbortSignal): Promise<boolean> {
    const { readUntil } = this;
    const request = { ...this.source, previous, timestamps: true, sinceTime: readUntil?.replace(/\.\d+/, "") };
    const input = await openContainerLog(this.client, request, { signal }).catch(ignoring(400, 404, 500));
    if (!input) return false;
    let isNew = readUntil === undefined;
    let isLog: boolean | undefined;
    for await (const line of createInterface({ input, crlfDelay: Infinity })) {
      const [, stamp, text = line] = /^(\d{4}-\S+) (.*)/s.exec(line) ?? [];
      // A reply without time stamps is no log, but the kubelet's message that the runtime has dropped it.
      isLog ??= stamp !== undefined;
      if (!isLog) continue;
      if (!isOurLine(text)) this.noteDenials(text);
      if (isNew) this.note(text);
      if (isNew && stamp) this.readUntil = stamp;
      isNew ||= stamp === readUntil;
    }
    if (isLog !== false) this.hasGap = !isNew;
    return isLog !== false;
  }

  /** For the runtime's own complaint, such as that the program could not be started, which is in no log. */
  add(message: string): void {
    if (this.last.some((line) => message.includes(line))) return;
    this.note(message);
    this.noteDenials(message);
  }
}
