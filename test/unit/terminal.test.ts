import { PassThrough } from "node:stream";
import { describe, expect, test } from "vitest";
import { helpOn } from "../../plugin/commands/cli/help.ts";
import { usualSpelling } from "../../plugin/commands/cli/spelling.ts";
import { loadCommands } from "../../plugin/commands/index.ts";
import { createOutput } from "../../plugin/report/output.ts";
import { VERSION } from "../../shared/version.ts";
import { offline, ok, repoPath, run, tempFile } from "../harness/index.ts";

const COMMANDS = await loadCommands();

describe.concurrent("help", () => {
  test("lists every command, with no arguments too", async () => {
    const help = await ok(offline.app(""));
    for (const { name } of COMMANDS) expect(help).toMatch(new RegExp(`^  ${name}  `, "m"));
    expect(await ok(offline.app("--help"))).toBe(help);
  });

  test("on a command wins over whatever else is on the line", async () => {
    expect(await ok(offline.app("render --nonsense -h"))).toBe(await ok(offline.app("help render")));
  });

  test("shows each command's examples and flags", async () => {
    for (const { name, examples, flags } of COMMANDS) {
      const help = await helpOn(name, 80);
      expect(examples.length).toBeGreaterThan(0);
      for (const [, line] of examples) expect(help).toContain(line);
      for (const [field, flag] of Object.entries(flags)) expect(help).toContain(usualSpelling(field, flag));
    }
  });
});

describe.concurrent("the process", () => {
  const many = Array.from({ length: 2000 }, (_, index) => ({
    apiVersion: "v1",
    kind: "ConfigMap",
    metadata: { name: `c${index}` },
    data: { a: "x".repeat(500) },
  }));
  const large = tempFile(JSON.stringify({ apiVersion: "v1", kind: "List", items: many }));

  test("a usage error is exit 2 and one message", async () => {
    expect(await offline.app("version --clinet")).toEqual({
      code: 2,
      stdout: "",
      stderr: 'error: unknown flag --clinet; did you mean "--client"?\nSee "kubectl app version --help".\n',
    });
  });

  test("version works with no cluster", async () => {
    const { code, stdout, stderr } = await offline.app("version -o json");
    expect([code, JSON.parse(stdout)]).toEqual([
      0,
      { plugin: VERSION, build: expect.stringMatching(/^[0-9a-f]{12}$/) },
    ]);
    expect(stderr).toMatch(/^Warning: the cluster's version is unknown: [^\n]+\n$/);
    expect(await ok(offline.app("--version"))).toBe(`Plugin:   ${VERSION}+${JSON.parse(stdout).build}\n`);
  });

  test("a large result arrives whole", async () => {
    expect(JSON.parse(await ok(offline.app(`render -ojson -f ${large}`))).items).toEqual(many);
  });

  test("a reader that leaves early causes no noise", async () => {
    const running = offline.startApp(`render -f ${large}`);
    running.child.stdout.destroy();
    expect(await running.done).toMatchObject({ code: 0, stderr: "" });
  });

  test.runIf(process.platform === "linux")("output that cannot be written is a failure", async () => {
    const script = `"${process.execPath}" "${repoPath("dist/kubectl-app.js")}" render -f ${large} >/dev/full`;
    expect(await run("sh", ["-c", script], { env: offline.env })).toMatchObject({
      code: 1,
      stderr: expect.stringMatching(/^error: cannot write the output: .*no space/),
    });
  });

  test("a crash in diff is exit 2, since 1 means a difference", async () => {
    const crash = tempFile('process.stdin.on("end", () => { throw new TypeError("boom"); });', "crash.cjs");
    const config = tempFile(
      "current-context: c\ncontexts: [{name: c, context: {cluster: c}}]\nclusters: [{name: c, cluster: {server: 'https://127.0.0.1:1'}}]",
    );
    const { code, stderr } = await offline.app("diff a -f -", {
      env: { NODE_OPTIONS: `-r ${crash}`, KUBECONFIG: config },
    });
    expect({ code, stderr }).toEqual({
      code: 2,
      stderr: "error: unexpected TypeError: boom (set KUBECTL_APP_DEBUG=1 to see where)\n",
    });
  });

  test("control characters in the input reach neither stream", async () => {
    const stdin = 'apiVersion: v1\nkind: ConfigMap\nmetadata: {name: a}\ndata: {a: "\\e]0;x\\a\\x9b\\u202e\\n"}\n';
    for (const [args, escapes] of [
      ["render -f -", String.raw`"\e]0;x\a\x9B\u202e\n"`],
      ["render -ojson -f -", String.raw`"\u001b]0;x\u0007\u009b\u202e\n"`],
      ["render -f \u001b[2J", String.raw`\u001b[2J`],
    ]) {
      const { stdout, stderr } = await offline.app(args, { stdin });
      expect(stdout + stderr).toContain(escapes);
      expect(stdout + stderr).not.toMatch(/[^\P{Cc}\n]|\u202e/u);
    }
  });
});

test.each([
  [true, {}, true],
  [true, { NO_COLOR: "1" }, false],
  [true, { NO_COLOR: "" }, true],
  [true, { TERM: "dumb" }, false],
  [false, {}, false],
])("colour when isTTY is %s and the environment has %j: %s", (isTTY, env, coloured) => {
  const { colors } = createOutput(Object.assign(new PassThrough(), { isTTY }), env);
  expect(colors.red("a") !== "a").toBe(coloured);
});
