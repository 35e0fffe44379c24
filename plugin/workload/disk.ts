// Reads what a Workload takes from disk. An error's message says why the file cannot be used.
import { readdirSync, readFileSync, statSync } from "node:fs";
import { join, posix } from "node:path";
import { parse } from "dotenv";
import { minimatch } from "minimatch";
import { decodeText } from "../../shared/text.ts";
import { dataKey } from "./schema/parts.ts";
import type { Content } from "./workload.ts";

/** What a ConfigMap or a Secret holds at most. */
export const MAX_CONTENT_BYTES = 1024 * 1024;
export const TOO_LARGE = "more than the 1 MiB that Kubernetes stores in one object; put it in the image or on a volume";
const MAX_ENTRIES = 2000;

/** As in .gitignore, a leading slash means the top, and a trailing one changes nothing here. */
function isExcluded(path: string, pattern: string): boolean {
  const bare = pattern.replace(/\/$/, "");
  const options = { dot: true, nocomment: true, nonegate: true, matchBase: !bare.includes("/") };
  return minimatch(path, bare.replace(/^\.?\//, ""), options);
}

/** A file, or each file in a directory with its path inside it. */
export function readTree(root: string, exclude: string[] = []): Content[] {
  const contents: Content[] = [];
  let [bytes, entries] = [0, 0];
  function visit(path?: string): void {
    if (path && [".git", ...exclude].some((pattern) => isExcluded(path, pattern))) return;
    const file = join(root, path ?? "");
    const stats = statSync(file);
    if (++entries > MAX_ENTRIES) throw new Error(`it holds more than ${MAX_ENTRIES} files`);
    if (stats.isDirectory()) {
      for (const name of readdirSync(file).sort()) visit(path ? `${path}/${name}` : name);
      return;
    }
    if (!stats.isFile()) throw new Error(`${file} is not a regular file`);
    bytes += stats.size;
    if (bytes > MAX_CONTENT_BYTES) throw new Error(`it is ${TOO_LARGE}`);
    contents.push({ path, bytes: readFileSync(file), executable: (stats.mode & 0o100) !== 0 });
  }
  visit();
  if (contents.length === 0) throw new Error(`the directory is empty${exclude.length > 0 ? " after exclude" : ""}`);
  return contents;
}

const CREDENTIAL_FILES = [
  /^(\.env(\..+)?|.+\.env|\.envrc)$/,
  /^(\.npmrc|\.pypirc|\.netrc|\.pgpass|\.htpasswd|\.git-credentials|credentials(\.json)?|kubeconfig)$/,
  /^(id_(rsa|dsa|ecdsa|ed25519)|.+\.(key|p12|pfx|jks|keystore|tfstate))$/,
];
const TEMPLATE_FILE = /\.(example|sample|template|dist)$/;
const PRIVATE_KEY = /-----BEGIN [A-Z ]*PRIVATE KEY( BLOCK)?-----(\\n|\s)/;

export function looksSecret({ path = "", bytes }: Content): boolean {
  const name = posix.basename(path);
  if (!TEMPLATE_FILE.test(name) && CREDENTIAL_FILES.some((pattern) => pattern.test(name))) return true;
  return PRIVATE_KEY.test(bytes.toString());
}

const ASSIGNMENT = /^\s*(export\s+)?[\w.-]+\s*(=|:\s)/;
const HASH_IN_VALUE = /^[^=#]+=\s*([^\s"'`#][^\s#]*)?#\S/;

/** dotenv drops a line that it cannot read, and the end of an unquoted value from "#" on, without a word. */
function checkLines(text: string, values: string[]): void {
  const continued = new Set(values.flatMap((value) => value.split("\n").slice(1)));
  for (const [index, line] of text.split(/\r\n?|\n/).entries()) {
    if (/^\s*(#|$)/.test(line) || continued.has(line) || continued.has(line.replace(/["'`]\s*(#.*)?$/, ""))) continue;
    if (!ASSIGNMENT.test(line)) throw new Error(`line ${index + 1} is not NAME=VALUE`);
    if (HASH_IN_VALUE.test(line)) throw new Error(`"#" starts a comment in line ${index + 1}; put the value in quotes`);
  }
}

/** The variables of a `.env` file, each with its name as its path. */
export function readEnvFile(file: string): Content[] {
  if (statSync(file).isDirectory()) throw new Error("it is a directory");
  const text = readTree(file)
    .map(({ bytes }) => decodeText(bytes))
    .join("");
  const variables = parse(text);
  checkLines(text, Object.values(variables));
  // A failed export leaves an empty file, which would empty the live Secret.
  if (Object.keys(variables).length === 0) throw new Error("it sets no variable");
  return Object.entries(variables).map(([name, value]) => {
    if (!dataKey.safeParse(name).success) throw new Error(`"${name}" cannot be the name of a key`);
    if (value.includes("\ufffd")) throw new Error(`the value of ${name} is not UTF-8; save the file as UTF-8`);
    return { path: name, bytes: Buffer.from(value) };
  });
}
