import { describe, expect, test } from "vitest";
import { argumentsOf } from "../../plugin/commands/cli/arguments.ts";
import type { Command } from "../../plugin/commands/cli/command.ts";
import { DRY_RUN, flagsOf, INPUT_FLAGS, JSON_OUTPUT } from "../../plugin/commands/cli/flags.ts";
import { splitLine } from "../../plugin/commands/cli/line.ts";
import { parseCommandLine } from "../../plugin/commands/cli/parse.ts";

const sample = {
  name: "sample",
  usage: "[NAME]",
  flags: {
    ...INPUT_FLAGS,
    ...JSON_OUTPUT,
    ...DRY_RUN,
    wait: { type: "boolean", default: true },
    replicas: { type: "integer" },
    timeout: { type: "duration", default: "5m" },
    set: { type: "list" },
  },
} as Command;
const parse = (line: string, command = sample) =>
  argumentsOf(command, splitLine(line.split(" ").filter(Boolean), flagsOf(command)));

describe("kubectl's spellings", () => {
  test.each([
    ["", { filename: [], recursive: false, wait: true, timeout: 300_000, replicas: undefined, positionals: [] }],
    ["-nfoo -ojson", { namespace: "foo", output: "json" }],
    ["-n=foo --output=json", { namespace: "foo", output: "json" }],
    ["-n a --namespace b", { namespace: "b" }],
    ["--namespace=", { namespace: undefined }],
    ["-Rf dir web", { recursive: true, filename: ["dir"], positionals: ["web"] }],
    ["-f - -fa.yaml --filename=1.10", { filename: ["-", "a.yaml", "1.10"] }],
    ["-", { positionals: ["-"] }],
    ["1.10", { positionals: ["1.10"] }],
    ["-- --wait", { positionals: ["--wait"] }],
    ["--no-wait --wait=True", { wait: true }],
    ["--no-wait --wait=1", { wait: true }],
    ["--wait=F", { wait: false }],
    ["--no-wait", { wait: false }],
    ["--set --dry-run server", { set: ["--dry-run"], positionals: ["server"] }],
    ["help", { positionals: ["help"] }],
    ["-f=a=b -Rfc --set= --set --set --wait=0", { filename: ["a=b", "c"], set: ["", "--set"], wait: false }],
    ["--no-wait=false", { wait: true }],
    ["--recursive false", { recursive: true, positionals: ["false"] }],
    ["--dry-run", { dryRun: true }],
    ["--dry_run=server", { dryRun: true }],
    ["--dry-run=none", { dryRun: false }],
    ["--replicas 0 --timeout 1h30m", { replicas: 0, timeout: 5_400_000 }],
    ["--timeout 9999h --request-timeout 5", { timeout: 2 ** 31 - 1, requestTimeout: 5000 }],
    ['--set a.b=1.10 --set="q" --set --wait --set -- --set true', { set: ["a.b=1.10", '"q"', "--wait", "--", "true"] }],
    ["--as-group a --as-group b -shttps://a -v6 --cache-dir /x", { asGroup: ["a", "b"], server: "https://a" }],
  ])("%j", (line, expected) => expect(parse(line)).toMatchObject(expected));

  test("--version asks for the version, but not as another flag's value", async () => {
    expect(await parseCommandLine(["--version=true"])).toMatchObject({ command: { name: "version" } });
    expect(await parseCommandLine(["--context", "--version"])).toEqual({ help: "" });
  });

  test("flags may come before the command, and their values are not taken for it", async () => {
    expect(await parseCommandLine(["-n", "version", "-f", "version", "render", "--context=c"])).toMatchObject({
      command: { name: "render" },
      args: { namespace: "version", filename: ["version"], context: "c", positionals: [] },
    });
  });
});

describe("the words after --", () => {
  const optional = { ...sample, usage: "NAME [-- COMMAND]" };

  test("reach a command that takes them, exactly as typed", () => {
    expect(parse("a -R -- sh -nx --help 1.10 -- b.yaml", optional)).toMatchObject({
      positionals: ["a"],
      trailing: ["sh", "-nx", "--help", "1.10", "--", "b.yaml"],
      namespace: undefined,
    });
  });

  test("may begin with the name of the command", async () => {
    expect(await parseCommandLine(["--", "render", "a"])).toMatchObject({
      command: { name: "render" },
      args: { positionals: ["a"] },
    });
  });

  test("are asked for where they are missing", () => {
    expect(parse("a", optional).trailing).toEqual([]);
    expect(() => parse("a sh", optional)).toThrow('unexpected argument "sh"; put a command after --');
    expect(() => parse("a --", { ...sample, usage: "NAME -- COMMAND" })).toThrow("sample needs -- COMMAND");
  });
});

describe("mistakes", () => {
  test.each([
    ["--replicas abc", '--replicas takes a whole number, not "abc"'],
    ["--replicas -1", "--replicas takes a whole number"],
    ["--replicas", "--replicas needs a value"],
    ["--replica 3", 'unknown flag --replica; did you mean "--replicas"?'],
    ["--nowait", 'did you mean "--no-wait"?'],
    ["--__proto__.x=1", "unknown flag --__proto__.x"],
    ["--set-string a=b", "unknown flag --set-string"],
    ["--dryRun", "unknown flag --dryRun"],
    ["--=a", "unknown flag --"],
    ["--as-group", "--as-group needs a value"],
    ["-Rf", /^-f needs a value/],
    ["--no-wait=maybe", '--no-wait takes true or false, not "maybe"'],
    ["--no-dry-run=server", '--no-dry-run takes true or false, not "server"'],
    ["--dry_run server", 'write "--dry_run=server"'],
    ["-- a.yaml", "each file needs its own -f"],
    ["-Rx", "unknown flag -x"],
    ["-x", "unknown flag -x"],
    ["--wait=maybe", '--wait takes true or false, not "maybe"'],
    ["--dry-run=sever", 'did you mean "server"?'],
    ["--dry-run server", 'write "--dry-run=server"'],
    ["-o jsno", '--output takes json, not "jsno"; did you mean "json"?'],
    ["--timeout 30", "a duration with a unit"],
    ["-n ..", "--namespace takes a name"],
    ["-f a.yaml b.yaml c.yaml", "each file needs its own -f"],
    ["-f a.yaml b.yaml", "each file needs its own -f"],
  ])("%j is refused", (line, message) => expect(() => parse(line)).toThrow(message));

  test("a command's flag without a command asks for one", async () => {
    await expect(parseCommandLine(["--wait"])).rejects.toThrow('--wait needs a command\nSee "kubectl app --help".');
  });

  test("what is required is asked for by name", () => {
    const strict = {
      ...sample,
      usage: "NAME [MORE...]",
      flags: { replicas: { type: "integer", required: true } },
    } as Command;
    expect(() => parse("--replicas 1", strict)).toThrow("sample needs NAME");
    expect(() => parse("a", strict)).toThrow("sample needs --replicas");
    expect(parse("a b c --replicas 0", strict).positionals).toEqual(["a", "b", "c"]);
  });

  test.each([
    ["rendr", 'unknown command "rendr"; did you mean "render"?'],
    ["webhook instal", 'did you mean "install"?'],
    ["rotate", 'did you mean "webhook rotate"?'],
    ["rotate", 'did you mean "secret rotate"?'],
    ["help rendr", 'did you mean "render"?'],
  ])("the command %j gets a suggestion", async (line, message) => {
    await expect(parseCommandLine(line.split(" "))).rejects.toThrow(message);
  });
});
