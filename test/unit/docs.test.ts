import { existsSync, readdirSync, readFileSync } from "node:fs";
import { dirname, join } from "node:path";
import { loadAll } from "js-yaml";
import { describe, expect, test } from "vitest";
import { parseCommandLine } from "../../plugin/commands/cli/parse.ts";
import { parseDocuments } from "../../plugin/input/parse.ts";
import { sourcesOf } from "../../plugin/workload/source.ts";
import { validate } from "../../plugin/workload/validate.ts";
import { generatedFiles } from "../../scripts/generated.ts";
import { parsePolicy } from "../../shared/policy/parse.ts";
import { repoPath } from "../harness/index.ts";

const read = (page: string) => readFileSync(repoPath(page), "utf8");
const PAGES = ["", "docs", "examples", "manifests"]
  .filter((directory) => existsSync(repoPath(directory)))
  .flatMap((directory) =>
    readdirSync(repoPath(directory), { recursive: directory !== "", encoding: "utf8" }).map((file) =>
      join(directory, file),
    ),
  )
  .filter((file) => file.endsWith(".md"));

const FENCE = /^( *)```(\w*)\n(.*?)^\1```$/gms;
const blocks = (page: string, languages: RegExp) =>
  [...read(page).matchAll(FENCE)]
    .filter(([, , language]) => languages.test(language))
    .map(([, indent, , text]) => text.replace(new RegExp(`^${indent}`, "gm"), ""));

/** The words after each `kubectl app` in a script, up to a pipe, a redirection or a comment. */
function commandLines(script: string) {
  const lines = script
    .replace(/\\\n|\d(?=>)/g, " ")
    .matchAll(/(?:^|\$ |[|&;] |=\S+ )kubectl app ((?:'[^']*'|"[^"]*"|[^\n|&;<>#)])*)/gm);
  return [...lines].map(([, line]) =>
    (line.match(/(?:'[^']*'|"[^"]*"|\S)+/g) ?? []).map((word) => word.replace(/'([^']*)'|"([^"]*)"/g, "$1$2")),
  );
}

function anchorsIn(page: string) {
  const headings = read(page)
    .replace(FENCE, "")
    .matchAll(/^#+ (.*)/gm);
  return [...headings].map(([, title]) =>
    title
      .toLowerCase()
      .replace(/[^\w\- ]/g, "")
      .replaceAll(" ", "-"),
  );
}

test("generated files are current: if not, run `npm run generate`", async () => {
  const files = Object.entries(await generatedFiles());
  expect(files.map(([path]) => path)).toContain("docs/reference/commands.md");
  expect(
    files.filter(([path, text]) => !existsSync(repoPath(path)) || read(path) !== text).map(([path]) => path),
  ).toEqual([]);
});

test("the checks below find command lines to check", () => {
  expect(commandLines("a | kubectl app apply \\\n -f 'a b' # c\nkubectl app list | d")).toEqual([
    ["apply", "-f", "a b"],
    ["list"],
  ]);
  expect(blocks("docs/reference/commands.md", /^sh$/).flatMap(commandLines).length).toBeGreaterThan(10);
});

describe.each(PAGES)("%s", (page) => {
  test("has command lines that parse", async () => {
    for (const words of blocks(page, /^(sh|bash|console|)$/).flatMap(commandLines)) {
      await expect(parseCommandLine(words), words.join(" ")).resolves.toBeDefined();
    }
  });

  test("has YAML that is valid, and Workloads and policies that pass their schemas", () => {
    for (const block of blocks(page, /^ya?ml$/)) {
      expect(() => loadAll(block), block).not.toThrow();
      if (!/^kind: Workload/m.test(block)) continue;
      const documents = parseDocuments(block, { file: page, directory: "/" });
      const ofKind = (kind: string) => documents.filter(({ object }) => object.kind === kind);
      for (const { object } of ofKind("WorkloadDefaults"))
        expect(parsePolicy(object), block).not.toHaveProperty("problems");
      for (const source of sourcesOf(ofKind("Workload")).values()) expect(validate(source).problems, block).toEqual([]);
    }
  });

  test("has links that resolve", () => {
    const links = read(page)
      .replace(FENCE, "")
      .replace(/`[^`\n]*`/g, "")
      .matchAll(/(?:\]\(|src="|href=")(?!\w+:)([^)"#]*)(?:#([^)"]*))?/g);
    for (const [link, path, anchor] of links) {
      const target = path ? join(dirname(page), path) : page;
      expect(existsSync(repoPath(target)), link).toBe(true);
      if (anchor && target.endsWith(".md")) expect(anchorsIn(target), link).toContain(anchor);
    }
  });
});
