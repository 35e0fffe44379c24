import { execFileSync } from "node:child_process";
import { mkdirSync, mkdtempSync, readFileSync, rmSync, writeFileSync } from "node:fs";
import { tmpdir } from "node:os";
import { basename, dirname, join } from "node:path";

const IMPORT = /(?<=from "|import\(")[^"]+/g;
const OPTIONS =
  "--ignoreConfig --declaration --emitDeclarationOnly --noCheck --strict --module nodenext --target es2023";

/** Writes the types of `entry` and those that they refer to. The package has no dependencies, so they may use none. */
export function writeDeclarations(entry: string, target: string): void {
  const emitted = mkdtempSync(join(tmpdir(), "kubectl-app-types-"));
  try {
    const options = [...OPTIONS.split(" "), "--rootDir", dirname(entry), "--outDir", emitted];
    execFileSync(process.execPath, ["node_modules/typescript/bin/tsc", ...options, entry], { stdio: "inherit" });
    const needed = new Set([basename(entry)]);
    for (const source of needed) {
      const file = source.replace(/\.ts$/, ".d.ts");
      const text = readFileSync(join(emitted, file), "utf8").replace(IMPORT, (specifier) => {
        if (!specifier.startsWith(".")) throw new Error(`the exported types in ${source} depend on ${specifier}`);
        needed.add(join(dirname(source), specifier));
        return specifier.replace(/\.ts$/, ".js");
      });
      mkdirSync(dirname(join(target, file)), { recursive: true });
      writeFileSync(join(target, file), text);
    }
  } finally {
    rmSync(emitted, { recursive: true });
  }
}
