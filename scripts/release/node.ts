// The Node.js that runs the release is the one that goes into the executable and the image.
import { execFileSync } from "node:child_process";
import { existsSync, readFileSync } from "node:fs";
import { dirname, join } from "node:path";

/** As Go, and so krew and OCI, name them. */
export const OS: string = process.platform === "win32" ? "windows" : process.platform;
export const ARCH: string = process.arch === "x64" ? "amd64" : process.arch;

const OFFICIAL = "run the release with a Node.js from nodejs.org";

export function checkNodeStandsAlone(): void {
  const isShared = ([name, value]: [string, unknown]): boolean => name.startsWith("node_shared") && value === true;
  if (Object.entries(process.config.variables).some(isShared)) {
    throw new Error(`${process.execPath} needs libraries that users may not have; ${OFFICIAL}`);
  }
}

export function readNodeLicence(): string {
  const places = ["../LICENSE", "LICENSE", "../share/doc/nodejs/LICENSE"];
  const file = places.map((place) => join(dirname(process.execPath), place)).find(existsSync);
  if (!file) throw new Error(`the licence of ${process.execPath} is not beside it; ${OFFICIAL}`);
  return readFileSync(file, "utf8");
}

/** The C and C++ libraries and the loader, by absolute path. */
export function systemLibraries(): string[] {
  return execFileSync("ldd", [process.execPath], { encoding: "utf8" }).match(/\/\S+/g) ?? [];
}
