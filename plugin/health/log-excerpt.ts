// The end of a crash's log is mostly stack frames. Node names the error above them, Python below them, Java above each
// of several stacks, and Go above a dump of every goroutine.

/** In place of lines that are left out. */
const GAP = "...";
const LONGEST_LINE = 1000;

const FRAMES = [
  // Node, Java and .NET.
  /^\s+(at |\.\.\. \d+ )/,
  // Python.
  /^\s+File ".*", line \d+/,
  // Go: a goroutine, a call and its file.
  /^goroutine \d+ |^created by |^[\w./*()[\]@%-]+\(.*\)$|^\t\S+:\d+( |$)/,
];
const ERROR =
  /(Error|Exception)\b|\b(error|exception|fatal|panic|emerg|failed|cannot|denied|not permitted)\b|read-only/i;
/** The code that Node quotes above an error. */
const THROW = /^\s*throw /;

/** An error counts as the cause of a crash only if it is among this many last lines of output. */
const RECENT = 30;
const MOST_ERRORS = 4;

function isFrame(lines: string[], index: number): boolean {
  const line = lines[index] ?? "";
  // Python quotes each frame's code below it.
  const isQuotedCode = line.startsWith("    ") && lines[index - 1]?.startsWith('  File "');
  return isQuotedCode || /^\s+[~^]+$/.test(line) || FRAMES.some((frame) => frame.test(line));
}

/** The indexes of the lines, the most telling first: errors, where the last one happened, and the last output. */
function ranked(lines: string[]): number[] {
  const latestFirst = [...lines.keys()].reverse();
  const output = latestFirst.filter((index) => lines[index]?.trim() && !isFrame(lines, index));
  const errors = output
    .slice(0, RECENT)
    .filter((index) => ERROR.test(lines[index] ?? "") && !THROW.test(lines[index] ?? ""));
  const [last = lines.length] = errors;
  const framesAt = (offsets: number[]): number[] =>
    offsets.map((offset) => last + offset).filter((index) => isFrame(lines, index));
  const below = framesAt([1, 2, 3, 4]);
  const place = below.length > 0 ? below.slice(0, 3) : framesAt([-1, -2, -3]);
  // Of a long chain of errors, the first says what was being done and the last ones why it failed.
  const chosen = [...errors.slice(0, MOST_ERRORS - 1), ...errors.slice(-1)];
  return [...new Set([...chosen, ...place, ...output.slice(0, RECENT), ...latestFirst])];
}

/** As many of the lines that matter as fit, in their order. */
export function excerptOf(log: string[], limit: { lines: number; bytes: number }): string[] {
  const lines = log.map((line) => (line.length > LONGEST_LINE ? `${line.slice(0, LONGEST_LINE)}${GAP}` : line));
  const kept: number[] = [];
  let room = limit.bytes;
  for (const index of ranked(lines).slice(0, limit.lines)) {
    room -= Buffer.byteLength(`${lines[index]}\n${GAP}\n`);
    if (room < 0) break;
    kept.push(index);
  }
  kept.sort((a, b) => a - b);
  return kept.flatMap((index, position) => {
    const skipped = lines.slice((kept[position - 1] ?? index) + 1, index);
    return [...(skipped.some((line) => line.trim()) ? [GAP] : []), lines[index] ?? ""];
  });
}
