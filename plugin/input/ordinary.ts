import { PLAIN_TEXT, plainValue } from "./scalars.ts";

// A short cut for the YAML that most manifests are written in: ASCII, in block style, each value on one line.
// The full parser spends a third of a large `render` warming up. It gets every document that is anything else.

const VALUE = `(?:(${PLAIN_TEXT})|"([ !#-[\\]-~]*)"|'([ -&(-~]*)'|(\\{\\}|\\[\\]))`;
const LINE = new RegExp(
  `( *)(- +)?(?:([A-Za-z][\\w./-]{0,300}):(?= |\\n) *)?${VALUE}? *(?:(?<![^ \\n])#[ -~]*)?\\n`,
  "y",
);
const LONGEST = 256 * 1024;
/** Without such a run, nesting is within the limit and the pattern has little to backtrack over. */
const MANY_SPACES = " ".repeat(80);

/** A key, or without one a list item. A value that is undefined is on the lines below. */
interface Entry {
  indent: number;
  key?: string;
  value?: unknown;
}

function entriesOf(text: string): Entry[] | undefined {
  const entries: Entry[] = [];
  for (LINE.lastIndex = 0; LINE.lastIndex < text.length; ) {
    const match = LINE.exec(text);
    if (!match) return undefined;
    // By index: destructuring a match is slow until the code has been optimised.
    const indent = match[1]?.length ?? 0;
    const dash = match[2]?.length ?? 0;
    const key = match[3];
    const value = match[4] ? plainValue(match[4]) : match[7] ? JSON.parse(match[7]) : (match[5] ?? match[6]);
    if (Number.isNaN(value)) return undefined;
    if (dash) entries.push({ indent, key: undefined, value: key ? undefined : value });
    if (key && plainValue(key) === key) entries.push({ indent: indent + dash, key, value });
    else if (key || (!dash && value !== undefined)) return undefined;
  }
  return entries;
}

/** The value of an ordinary document, and `undefined` for any other, valid or not. */
export function ordinaryValue(text: string): unknown {
  if (text.length > LONGEST || text.includes(MANY_SPACES)) return undefined;
  const entries = entriesOf(text.endsWith("\n") ? text : `${text}\n`);
  if (!entries) return undefined;
  let index = 0;

  function entryValue({ indent, key, value }: Entry): unknown {
    index++;
    if (value !== undefined) return value;
    const next = entries?.[index];
    // A key's list may stand at the key's own indentation.
    const isBelow = next && (next.indent > indent || (next.indent === indent && key && !next.key));
    return isBelow ? collection(next) : null;
  }

  function collection(first: Entry): unknown {
    let entry: Entry | undefined = first;
    if (!first.key) {
      const items: unknown[] = [];
      for (; entry?.indent === first.indent && !entry.key; entry = entries?.[index]) items.push(entryValue(entry));
      return items;
    }
    const record: Record<string, unknown> = {};
    // A repeated key stops here and stays unread.
    for (; entry?.indent === first.indent && entry.key && !(entry.key in record); entry = entries?.[index]) {
      record[entry.key] = entryValue(entry);
    }
    return record;
  }

  const value = entries[0] ? collection(entries[0]) : null;
  return index === entries.length ? value : undefined;
}
