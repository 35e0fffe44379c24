import { existsSync, readFileSync } from "node:fs";
import { describe, expect, test } from "vitest";
import manifest from "../../package.json" with { type: "json" };
import { offline, ok, repoPath, tempDir } from "../harness/index.ts";
import { pluginOf, readRecording, THIS_BUILD } from "../released/build.ts";
import { RENDERS, renderedNames } from "../released/renders.ts";

const released = readRecording("interface");

test.concurrent.each(RENDERS)("the released example renders to the same objects: %s", async (args) => {
  // A `before` Job is named after its pod, which a release may change.
  const unhashed = (names: string[]) => names.map((name) => name.replace(/^(Job\/.*)-\w+$/, "$1"));
  const names = await renderedNames(THIS_BUILD, tempDir(readRecording("examples")), args);
  expect(unhashed(names)).toEqual(unhashed(readRecording("renders")[args]));
});

/** A recorded flag such as "-o, --output yaml|json", as its parts and as a script could have typed it. */
function flagOf(recorded: string) {
  const [, short, long, optional, kind] = /^(?:(-\w), )?(--[\w-]+)(?:\[=(\S+)\]| (\S+))?$/.exec(recorded);
  const text = long === "--server" ? "https://127.0.0.1:1" : "a=b";
  const values = { TEXT: [text], N: ["1"], DURATION: ["1m30s"] }[kind] ?? (optional ?? kind)?.split("|") ?? [];
  const longForms = values.length > 0 ? values.map((value) => `${long}=${value}`) : [long];
  const shortForms = short ? [[short, ...values.slice(0, 1)].join(" ")] : [];
  return { short, long, typed: [...longForms, ...shortForms] };
}

describe.concurrent("the released flags", () => {
  const commands = Object.entries<string[]>(released.commands);
  const UNKNOWN = /unknown (shorthand )?(flag|argument|command)/i;

  test.each([...commands, ["options", released.global.flags]])("are in the help of %s", async (command, flags) => {
    const help = await ok(offline.app(command === "options" ? command : `${command} --help`));
    for (const { short, long } of flags.map(flagOf)) {
      expect(help).toMatch(new RegExp(`${short ? `${short}, +` : ""}${long}(?![\\w-])`));
    }
  });

  // The kubeconfig and the input do not exist, so each command stops soon after it has read its flags.
  const typing = (line: string) => pluginOf(THIS_BUILD, offline)(`${line} --kubeconfig absent`);
  const spellings = (flags: string[]) => flags.flatMap((flag) => flagOf(flag).typed).join(" ");

  test.each(commands)("are all accepted by %s", async (command, flags) => {
    const { stderr } = await typing(`${command} ${spellings([...flags, ...released.global.flags])}`);
    expect(stderr).not.toMatch(UNKNOWN);
  });

  test("include those of kubectl that are ignored", async () => {
    const flags = released.global.ignored.map((flag) => `${flag}=1`);
    await ok(offline.app(["version", "--client", ...flags]));
  });

  test("of the webhook's server are in its help", async () => {
    const help = await ok(offline.startWebhook("--help").done);
    expect(help.match(/--[\w-]+/g)).toEqual(expect.arrayContaining(released.server.flags));
  });

  test("do not include one that never existed, which is refused", async () => {
    expect((await typing(`list ${spellings(released.global.flags)} --never`)).stderr).toMatch(UNKNOWN);
  });
});

test("the package has the released commands, exports and types", async () => {
  const { bin, exports, values, types } = released.package;
  expect(bin.filter((name) => !existsSync(repoPath(manifest.bin[name] ?? "absent")))).toEqual([]);
  expect(manifest.exports).toMatchObject(exports);
  expect(Object.keys(await import(repoPath(exports["."].default)))).toEqual(expect.arrayContaining(values));
  const declared = readFileSync(repoPath(exports["."].types), "utf8").match(/\w+/g);
  expect(declared).toEqual(expect.arrayContaining(types));
});
