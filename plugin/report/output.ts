import picocolors from "picocolors";
import { toJson } from "../../shared/json.ts";

export type Colors = ReturnType<typeof picocolors.createColors>;

export interface Output {
  stream: NodeJS.WriteStream;
  isTerminal: boolean;
  /** These do nothing in a pipe or under `NO_COLOR`. */
  colors: Colors;
  /** Prints text and a line end. `paint` colours it after it has been made printable. */
  line(text?: string, paint?: (text: string) => string): void;
  /** Prints as given: for text that is already escaped (YAML) or put together from `printable` parts. */
  write(text: string): void;
  json(value: unknown): void;
  /** Whether anything has been printed. */
  isUsed(): boolean;
}

// biome-ignore lint/suspicious/noControlCharactersInRegex: these are what it removes
const COLOR_CODES = /\u001b\[[0-9;]*m/g;
const CONTROLS = /[^\P{Cc}\n\t]|[\u202a-\u202e\u2066-\u2069]/gu;

export function escaped(character: string): string {
  return `\\u${character.charCodeAt(0).toString(16).padStart(4, "0")}`;
}

/** Logs, events and names come from others: nothing in them may steer the terminal. */
export function printable(text: string): string {
  return text
    .replace(COLOR_CODES, "")
    .replace(/\r(?=\n|$)/g, "")
    .replace(CONTROLS, escaped);
}

/** There is one terminal, so at most one view. A line that is printed while it shows has to clear it first. */
let liveView: LiveView | undefined;

export function createOutput(stream: NodeJS.WriteStream, env: NodeJS.ProcessEnv): Output {
  const isTerminal = stream.isTTY === true && env.TERM !== "dumb";
  let isUsed = false;
  function write(text: string): void {
    if (isTerminal) liveView?.clear();
    isUsed = true;
    stream.write(text);
  }
  return {
    stream,
    isTerminal,
    colors: picocolors.createColors(isTerminal && !env.NO_COLOR),
    line: (text = "", paint = String) => write(`${paint(printable(text))}\n`),
    write,
    json: (value) => write(`${toJson(value, 2).replace(CONTROLS, escaped)}\n`),
    isUsed: () => isUsed,
  };
}

/** Where reports go. */
export interface Terminal {
  /** Results. */
  stdout: Output;
  /** Progress. */
  stderr: Output;
  /** Prints "Warning: …" on stderr, once for each text. */
  warn(text: string): void;
}

export const SPINNER = "⠋⠙⠹⠸⠼⠴⠦⠧⠇⠏";

/** Lines at the bottom of a terminal that are redrawn in place. */
interface LiveView {
  show(text: string): void;
  clear(): void;
}

export async function createLiveView({ stream }: Output): Promise<LiveView> {
  const { createLogUpdate } = await import("log-update");
  const update = createLogUpdate(stream, { showCursor: true });
  liveView = { show: (text): void => update(text), clear: (): void => update.clear() };
  return liveView;
}
