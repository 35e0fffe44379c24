import { expect, test } from "vitest";
import { rowOf } from "../bench/report.ts";
import { interleave } from "../bench/rounds.ts";

test("contestants take turns at going first", async () => {
  let clock = 0;
  const tick = async () => clock++;
  expect(await interleave(3, { a: tick, b: tick })).toEqual({ a: [0, 3, 4], b: [1, 2, 5] });
});

test("a ratio is the median of the rounds' own ratios, and is what a target judges", () => {
  const figure = { what: "x", unit: "ms", ours: [10, 30, 200], peer: { name: "peer", values: [20, 10, 100] } };
  expect(rowOf({ ...figure, target: { atMost: 1.9 } })).toEqual([
    "x",
    "30 ms",
    "peer: 20 ms",
    "2.00× (0.50–3.00)",
    "≤ 1.9×",
    "NO",
  ]);
  expect(rowOf({ ...figure, target: { atLeast: 2 } }).at(-1)).toBe("yes");
});
