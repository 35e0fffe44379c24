// Installs the dependencies if they are missing or out of date, then builds. Plain JavaScript: it runs before anything is installed.
import { execFileSync } from "node:child_process";
import { existsSync, lstatSync, mkdirSync, readFileSync, realpathSync, unlinkSync } from "node:fs";
import { basename, join } from "node:path";

const { env } = process;

// Whatever they print goes to stderr: the stdout of `npm pack` is the tarball's name.
const run = (program, ...args) => execFileSync(program, args, { stdio: ["ignore", 2, 2] });
const readJson = (file) => JSON.parse(readFileSync(file, "utf8"));

function isInstalled() {
  const { packages } = readJson("package-lock.json");
  return Object.keys(packages[""].devDependencies).every((name) => {
    const manifest = `node_modules/${name}/package.json`;
    return existsSync(manifest) && readJson(manifest).version === packages[`node_modules/${name}`].version;
  });
}

function install() {
  // An outer `npm install -g` or `npm pack --dry-run` hands its options down through the environment.
  const here = ["--global=false", "--location=project", "--prefix=.", "--dry-run=false"];
  const npm = /npm-cli\.js$/.test(env.npm_execpath ?? "") ? [process.execPath, env.npm_execpath] : ["npm"];
  run(...npm, "ci", ...here, "--include=dev", "--ignore-scripts", "--no-audit", "--no-fund");
}

/**
 * For `npm install -g GIT_URL` npm runs an install in a temporary clone. That one is global too, and leaves a link to
 * the clone where the package is about to be unpacked, so the package would vanish with the clone.
 */
function undoLinkToClone() {
  const isInnerInstall = env._PACOTE_NO_PREPARE_ !== undefined;
  if (env.npm_config_global !== "true" || isInnerInstall || !basename(process.cwd()).startsWith("git-clone")) return;
  const modules = join(env.npm_config_global_prefix, process.platform === "win32" ? "" : "lib", "node_modules");
  const target = join(modules, env.npm_package_name);
  if (!lstatSync(target, { throwIfNoEntry: false })?.isSymbolicLink()) return;
  if (realpathSync(target) !== realpathSync(".")) return;
  unlinkSync(target);
  mkdirSync(target);
}

if (!isInstalled()) install();
run(process.execPath, "--import", "tsx", "scripts/build.ts");
undoLinkToClone();
