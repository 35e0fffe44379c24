import { readdirSync, readFileSync } from "node:fs";
import { join } from "node:path";

const PACKAGE = /^.*node_modules\/(@[^/]+\/)?[^/]+/;

export function notice(title: string, text: string): string {
  return `${"=".repeat(80)}\n${title}\n\n${text}\n`;
}

function noticeOf(directory: string): string {
  const read = (name: string): string => readFileSync(join(directory, name), "utf8").trim();
  const { name, version, license, author } = JSON.parse(read("package.json"));
  const texts = readdirSync(directory)
    .filter((file) => /^(licen[cs]e|notice|copying)/i.test(file))
    .sort()
    .map(read);
  if (texts.length === 0 && !license) throw new Error(`${name} is bundled, and states no licence`);
  const stated = `Licence: ${license}${author ? `\nAuthor: ${author.name ?? author}` : ""}`;
  return notice(`${name} ${version}`, texts.join("\n\n") || stated);
}

/** The directory of each package that these source files belong to. */
export function packagesOf(files: string[]): string[] {
  return [...new Set(files.flatMap((file) => PACKAGE.exec(file)?.[0] ?? []))];
}

/** The licence of each package that these source files belong to. */
export function licenceNotices(files: string[]): string {
  const notices = new Set(packagesOf(files).map(noticeOf).sort());
  return ["The programs in this directory include these libraries.\n", ...notices].join("\n");
}
