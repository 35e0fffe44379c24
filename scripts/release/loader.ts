// The one script that Node lets an executable have. The code is in assets, so that a command reads only what it uses.
import { isBuiltin } from "node:module";
import { getAsset } from "node:sea";
import { pathToFileURL } from "node:url";
import { compileFunction } from "node:vm";

const modules = new Map<string, { exports: unknown }>();
const fileUrl = pathToFileURL(process.execPath).href;

function load(name: string): unknown {
  if (isBuiltin(name)) return require(name);
  let module = modules.get(name);
  if (!module) {
    // This throws for a package that a library only tries, so none is ever taken from the disk.
    const code = getAsset(name, "utf8");
    module = { exports: {} };
    modules.set(name, module);
    compileFunction(code, ["module", "require", "__fileUrl"], { filename: name })(module, load, fileUrl);
  }
  return module.exports;
}

load("./programs.js");
