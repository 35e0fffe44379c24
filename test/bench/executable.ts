import { join } from "node:path";
import { offline, run } from "../harness/index.ts";
import { installRelease, makeRelease } from "../harness/release.ts";
import { timed } from "./meters.ts";
import { type Effort, type Figure, interleave } from "./rounds.ts";

export async function executable({ rounds }: Effort): Promise<Figure[]> {
  const { unpacked, packaged } = await installRelease(await makeRelease());
  const start = (program: string) => () => timed(() => run(program, ["version", "--client"], offline));
  const contestants = { ours: start(join(unpacked, "kubectl-app")), npm: start(packaged) };
  await interleave(1, contestants);
  const { ours, npm } = await interleave(rounds * 4, contestants);
  const peer = { name: "the npm install", values: npm };
  return [{ what: "The executable's start", unit: "ms", ours, peer, target: { atMost: 1.5 } }];
}
