import fc from "fast-check";
import { expect, test } from "vitest";
import { fullBudget } from "../../plugin/input/limits.ts";
import { jsonOf } from "../../plugin/input/node.ts";
import { ordinaryValue } from "../../plugin/input/ordinary.ts";
import { wholeFile } from "../../plugin/input/source.ts";
import { treesOf } from "../../plugin/input/tree.ts";

const mostly = (usual: string[], odd: string[]) =>
  fc.oneof({ arbitrary: fc.constantFrom(...usual), weight: 12 }, { arbitrary: fc.constantFrom(...odd), weight: 1 });

const line = fc
  .tuple(
    mostly(["", "", "  ", "  ", "    "], [" ", "   ", "\t"]),
    mostly(["", "", "- "], ["-", "-   ", "- - ", "? "]),
    mostly(
      ["a: ", "b: ", "c:", "d.e/f-g: ", "h: ", ""],
      ["no: ", "1: ", "a:", "a : ", '"a": ', "<<: ", "constructor: "],
    ),
    mostly(
      ["", "", "", "x", "010", "yes", "null", "a b", "http://a:1/#b", "--c=d", '"1"', "''", "{}", "[]"],
      [
        "a:",
        "a: b",
        "a :b",
        "a#b",
        "-",
        ".inf",
        "...",
        "~",
        "|",
        "&a x",
        "[x]",
        "a, b]",
        '"a\\n"',
        "'a''b'",
        '"a" b',
        '"#"',
        "é",
      ],
    ),
    mostly([""], [" ", " # note", "# note", " # a: b", "\t"]),
  )
  .map((parts) => parts.join(""));

test("the short cut reads a document as the full parser does, or leaves it to it", () => {
  // One to three lines are put into, or in place of lines of, a document that has each ordinary construct.
  const base = [
    "a:",
    "  b: x",
    "  list:",
    "  - c: 1",
    "    d:",
    "      - z",
    "  - ",
    "    e:",
    "",
    "  - w",
    "f:",
    "- g",
  ];
  const edits = fc.array(fc.tuple(fc.nat(base.length), fc.nat(1), line), { minLength: 1, maxLength: 3 });
  const documents = edits.map((all) => all.reduce((lines, edit) => lines.toSpliced(...edit), base).join("\n"));
  const taken = fc.sample(documents, { seed: 1, numRuns: 10_000 }).filter((text) => ordinaryValue(text) !== undefined);
  const inFull = (text: string) => {
    const { roots } = treesOf(wholeFile("-", text), fullBudget(), () => expect.fail(`a warning is lost: ${text}`));
    return roots.map(jsonOf)[0] ?? null;
  };
  expect(taken.length).toBeGreaterThan(500);
  expect(taken.map((text) => [text, ordinaryValue(text)])).toEqual(taken.map((text) => [text, inFull(text)]));
});
