import { readdirSync, readFileSync } from "node:fs";
import { join } from "node:path";

const PACKAGE = /^.*node_modules\/(@[^/]+\/)?[^/]+/;

function noticeOf(directory: string): string {
  const read = (name: string): string => readFileSync(join(directory, name), "utf8").trim();
  const { name, version, license, author } = JSON.parse(read("package.json"));
  const texts = readdirSync(directory)
    .filter((file) => /^(licen[cs]e|notice|copying)/i.test(file))
    .sort()
    .map(read);
  if (texts.length === 0 && !license) throw new Error(`${name} is bundled, and states no licence`);
  const stated = `Licence: ${license}${author ? `\nAuthor: ${author.name ?? author}` : ""}`;
  return `${"=".repeat(80)}\n${name} ${version}\n\n${texts.join("\n\n") || stated}\n`;
}

/** The licence of each package that these source files belong to. */
export function licenceNotices(files: Iterable<string>): string {
  const directories = new Set([...files].flatMap((file) => PACKAGE.exec(file)?.[0] ?? []));
  const notices = new Set([...directories].map(noticeOf).sort());
  return ["The programs in this directory include these libraries.\n", ...notices].join("\n");
}
