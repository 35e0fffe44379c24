import type { KubeObject } from "../../shared/kube/objects.ts";
import { PLAIN_TEXT, plainValue } from "../input/scalars.ts";
import { escaped } from "./output.ts";

// Written here because js-yaml's dump takes four times as long, a third of a large `render`.

const PLAIN = new RegExp(`^${PLAIN_TEXT}$`);
/** Text to kubectl, but a date, a sexagesimal or an overlong number to other readers of YAML 1.1. */
const AMBIGUOUS =
  /^(?:\d{4}-\d\d?-\d\d?(?:$|[Tt ])|\+?\d[\d_]*(?::[0-5]?\d)+(?:\.[\d_]*)?$|\+?0x[\da-f_]+$|\+?[\d_.]+e[-+]?\d+$|\.\.\.)/i;
/** What YAML cannot hold unescaped, what go-yaml takes for a line end, and what could steer a terminal. */
const UNPRINTABLE = /[^\P{Cc}\n\t]|[\p{Cs}\u2028-\u202e\u2066-\u2069\ufeff\ufffe\uffff]/gu;
/** Readers look no further than 1024 characters for the colon after a key. */
const LONGEST_KEY = 1000;

function quoted(text: string): string {
  return JSON.stringify(text.replace(/\p{Cs}/gu, "\ufffd")).replace(UNPRINTABLE, escaped);
}

function inline(text: string): string {
  return text.length <= LONGEST_KEY && PLAIN.test(text) && plainValue(text) === text && !AMBIGUOUS.test(text)
    ? text
    : quoted(text);
}

function stringText(text: string, indent: string): string {
  if (!text.includes("\n") || /^\s/.test(text) || text.search(UNPRINTABLE) >= 0) return inline(text);
  const chomping = text.endsWith("\n") ? (text.endsWith("\n\n") ? "+" : "") : "-";
  return `|${chomping}\n${text.replace(/\n$/, "").replace(/^(?=.)/gm, indent)}`;
}

function isBlock(value: unknown): value is object {
  if (typeof value !== "object" || value === null) return false;
  return Array.isArray(value) ? value.length > 0 : Object.values(value).some((item) => item !== undefined);
}

/** The text of a value whose first line is already indented. */
function valueText(value: unknown, indent: string): string {
  if (typeof value === "string") return stringText(value, indent || "  ");
  if (typeof value !== "object" || value === null) return String(value ?? null);
  const inner = `${indent}  `;
  if (Array.isArray(value)) return value.map((item) => `- ${valueText(item, inner)}`).join(`\n${indent}`) || "[]";
  const lines: string[] = [];
  for (const name of Object.keys(value)) {
    const item = (value as Record<string, unknown>)[name];
    if (item === undefined) continue;
    const text = inline(name);
    const key = text.length > LONGEST_KEY ? `? ${text}\n${indent}` : text;
    const below = Array.isArray(item) ? indent : inner;
    lines.push(isBlock(item) ? `${key}:\n${below}${valueText(item, below)}` : `${key}: ${valueText(item, inner)}`);
  }
  return lines.join(`\n${indent}`) || "{}";
}

/** One document, which kubectl reads back as `value`. */
export function toYaml(value: unknown): string {
  return `${valueText(value, "")}\n`;
}

/** A document for each object. */
export function toManifest(objects: readonly KubeObject[]): string {
  return objects.map(toYaml).join("---\n");
}
