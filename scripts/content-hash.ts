import { createHash } from "node:crypto";
import { readdirSync, readFileSync } from "node:fs";
import { join, sep } from "node:path";

const SOURCES = ["plugin", "scripts", "shared", "webhook"];

/** Of all that decides what the programs do. It needs no Git, and is the same under any system's line endings. */
export function contentHash(root = "."): string {
  const sources = SOURCES.flatMap((directory) =>
    readdirSync(join(root, directory), { recursive: true, encoding: "utf8" })
      .filter((file) => /\.(ts|mjs|json)$/.test(file))
      .map((file) => `${directory}/${file.replaceAll(sep, "/")}`),
  );
  const hash = createHash("sha256");
  for (const file of ["package.json", "package-lock.json", "tsconfig.json", ...sources.sort()]) {
    hash.update(JSON.stringify([file, readFileSync(join(root, file), "utf8").replaceAll("\r\n", "\n")]));
  }
  return hash.digest("hex").slice(0, 12);
}
