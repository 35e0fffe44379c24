// The single executable's entry. It is each of the package's programs: the one that it is called as, or is given first.
import { parse } from "node:path";
import { meansServer } from "../../plugin/commands/cli/server-words.ts";

type Program = () => Promise<unknown>;

const plugin: Program = () => import("../../plugin/main.ts");
const complete: Program = () => import("../../plugin/complete.ts");
const helmPlugin: Program = () => import("../../plugin/helm-plugin.ts");
const server: Program = () => import("../../webhook/main.ts");

/** With the words that go before the user's. */
const PROGRAMS = new Map<string, [Program, ...string[]]>([
  ["kubectl-app-krm", [plugin, "krm"]],
  ["kubectl-app-webhook", meansServer(process.argv) ? [server] : [plugin, "webhook"]],
  ["kubectl_complete-app", [complete]],
  ["kubectl_complete-app-webhook", [complete, "webhook"]],
  ["helm-kubectl-app", [helmPlugin]],
]);

const calledAs = PROGRAMS.get(parse(process.argv0).name);
const given = calledAs ? undefined : PROGRAMS.get(process.argv[2] ?? "");
const [program, ...words] = calledAs ?? given ?? [plugin];
process.argv.splice(2, given ? 1 : 0, ...words);
void program();
