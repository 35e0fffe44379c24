import { isRecord, type Path, valueAt } from "../../shared/json.ts";
import { didYouMean, InputError } from "../app/errors.ts";
import { parseDocuments } from "../input/parse.ts";
import { asTyped, overlay, type WorkloadSource } from "./source.ts";

const KEY = /^(?:\\.|[^.[\\])+(?:\.(?:\\.|[^.[\\])+|\[\d+\])+$/;
const STEP = /\[(\d+)\]|((?:\\.|[^.[\\])+)/g;
/** Lists, maps, quoted text and single words are read as YAML. All else is text, so that `a: b` and `#1` stay whole. */
const YAML = /^(?:[[{"'].*|-?\.?\d[\w.+-]*|\w+)$/s;

function stepsOf(key: string): Path {
  return [...key.matchAll(STEP)].map(([, index, name]) => name?.replace(/\\(.)/g, "$1") ?? Number(index));
}

function readValue(text: string, path: Path, where: string): unknown {
  if (!YAML.test(text)) return text;
  try {
    const wrapped = `apiVersion: v1\nkind: Value\nmetadata: {name: value}\nvalue: ${text}\n`;
    const [document] = parseDocuments(wrapped, { file: where, directory: "." });
    const sourceText = (at: Path): string | undefined => document?.sourceText(["value", ...at.slice(path.length)]);
    return asTyped(document?.object.value ?? null, sourceText, path);
  } catch (error) {
    if (!(error instanceof InputError)) throw error;
    throw new InputError(`${where}: the value starts like YAML but is not; to have it as text, put it in quotes`);
  }
}

/** An overlay that puts `value` at `path`. Lists replace, so it has a copy of any list on the way. */
function overlayFor(current: unknown, [step, ...rest]: Path, value: unknown, where: string): unknown {
  if (step === undefined) return value;
  const child = valueAt(current, [step]);
  if (typeof step === "string" && !Array.isArray(current)) return { [step]: overlayFor(child, rest, value, where) };
  const list = current ?? [];
  if (typeof step === "string") throw new InputError(`${where}: "${step}" is in a list; name an item, as in args[0]`);
  if (!Array.isArray(list) || step > list.length) throw new InputError(`${where}: there is no item [${step}]`);
  const item = overlayFor(child, rest, value, where);
  return item === null
    ? list.toSpliced(step, 1)
    : list.toSpliced(step, 1, isRecord(item) ? overlay(child, item) : item);
}

/** Lays `--set WORKLOAD.FIELD=VALUE` over its Workload. */
export function applySetting(sources: Map<string, WorkloadSource>, setting: string): void {
  const [key = "", ...text] = setting.split("=");
  const where = `--set ${key}`;
  if (text.length === 0 || !KEY.test(key)) {
    throw new InputError(`${where}: expected WORKLOAD.FIELD=VALUE, such as web.replicas=3`);
  }
  const [name, ...fields] = stepsOf(key);
  const source = sources.get(String(name));
  if (!source) {
    const fix = didYouMean(String(name), sources.keys()) || `; the input has ${[...sources.keys()].join(", ")}`;
    throw new InputError(`${where}: there is no Workload "${name}"${fix}`);
  }
  const path = ["spec", ...fields];
  const value = overlayFor(source.value, path, readValue(text.join("="), path, where), where);
  source.value = overlay(source.value, value);
  source.layers.push({ value, directory: process.cwd(), locate: () => where });
}
