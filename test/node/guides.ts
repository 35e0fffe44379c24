import { readFileSync, writeFileSync } from "node:fs";
import { join } from "node:path";
import { expect } from "vitest";
import { binary, repoPath, run, type TestNamespace, tempDir } from "../harness/index.ts";
import { HARDEN } from "./hardening.ts";

/** The node pulls nothing, and no terminal answers `harden`'s question. */
const STAND_INS: [RegExp, string][] = [
  [/\bnginx:1\.30\b/g, "test.local/nginx:2"],
  [/\bnginxinc\/nginx-unprivileged:1\.30\b/g, "test.local/bare-web:2"],
  [/repository: nginx, tag: "1\.30"/g, 'repository: test.local/nginx, tag: "2"'],
  [/repository: nginx, tag: "1\.31"/g, 'repository: test.local/nginx, tag: "3"'],
  [/\bbusybox:1\.37\.0\b/g, "test.local/busybox:1"],
  [/^\$ kubectl app harden/gm, `$ kubectl app ${HARDEN.join(" ")}`],
  [/^\$ kubectl app webhook install/gm, "$& --node-image test.local/node:1"],
];

type Step = { file: string; text: string } | { command: string; shown: string[]; code: number };

/** A command's exit code is 0, unless `echo $?` follows it. */
function commandsIn(block: string): Step[] {
  return block
    .split(/^\$ (?!echo \$\?)/m)
    .slice(1)
    .map((part) => {
      const [, command, output, code = 0] = /^(.*?[^\\|])\n(.*?)(?:\$ echo \$\?\n(\d+)\n)?$/s.exec(part);
      return { command, shown: output.split("\n").filter((line) => !/^\s*(\.\.\.)?$/.test(line)), code: Number(code) };
    });
}

/** The commands of each `console` block, and each block whose first line names its file. */
function stepsIn(page: string): Step[] {
  return [...page.matchAll(/^```(\w+)\n(.*?)^```$/gms)].flatMap(([, language, text]) => {
    const file = /^# (\S+\.yaml)\n/.exec(text)?.[1];
    return language === "console" ? commandsIn(text) : file ? [{ file, text }] : [];
  });
}

/** `...` stands for any text. A word that mixes digits with letters is a pod's name, a time or the like, and varies. */
function patternOf(line: string): RegExp {
  const words = line
    .trim()
    .split(/\s+/)
    .map((word) => (/\d/.test(word) && /[a-z]/i.test(word) ? "\\S+" : word.replace(/[^\w-]/g, "\\$&")));
  return new RegExp(`^\\s*${words.join("\\s+").replace(/(\\s\+)?(\\\.){3}(\\s\+)?/g, ".*")}\\s*$`);
}

/** The lines that the output does not have, in that order. */
export function missingFrom(output: string, shown: string[]): string[] {
  let rest = output.split("\n");
  return shown.filter((line) => {
    const at = rest.findIndex((each) => patternOf(line).test(each));
    rest = rest.slice(at + 1);
    return at < 0;
  });
}

/** Does what the page says, with `ns` as its namespace `demo`, and expects the output and exit codes that it shows. */
export async function follow(page: string, ns: TestNamespace, cwd = tempDir()): Promise<void> {
  await binary("helm");
  const written = readFileSync(repoPath(page), "utf8").replace(/\bdemo\b/g, ns.name);
  const steps = stepsIn(STAND_INS.reduce((text, [name, standIn]) => text.replace(name, standIn), written));
  expect(steps.length).toBeGreaterThan(3);
  for (const step of steps) {
    if ("file" in step) {
      writeFileSync(join(cwd, step.file), step.text);
      continue;
    }
    const { code, stdout } = await run("bash", ["-eo", "pipefail", "-c", `exec 2>&1\n${step.command}`], {
      cwd,
      env: ns.env,
    });
    const seen = `$ ${step.command}\n${stdout}`;
    expect({ code, missing: missingFrom(stdout, step.shown) }, seen).toEqual({ code: step.code, missing: [] });
  }
}
