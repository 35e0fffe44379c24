import * as z from "zod";
import { parseDuration } from "../../../shared/duration.ts";
import { DNS_LABEL, DNS_LABEL_RULE, DNS_NAME } from "../../app/names.ts";

/** A strict object. For an unknown field, its error message lists the known ones, so that a suggestion can be made. */
export function fields<Shape extends z.ZodRawShape>(shape: Shape): z.ZodObject<Shape, z.core.$strict> {
  const known = Object.keys(shape).join(" ");
  return z.strictObject(shape, { error: (issue) => (issue.code === "unrecognized_keys" ? known : undefined) });
}

export function optional<Type extends z.ZodType>(type: Type, description: string): z.ZodOptional<Type> {
  return type.optional().describe(description);
}

/** For `.check`: no more than one of these fields, and unless `orNone`, no fewer. */
export function oneOf(names: string[], { orNone = false } = {}): z.core.$ZodCheck<Record<string, unknown>> {
  return z.superRefine((value: Record<string, unknown>, context) => {
    const given = names.filter((name) => value[name] !== undefined);
    if (given.length > 1)
      context.addIssue(`has both ${given.join(" and ")}; keep one (null removes one in an overlay)`);
    if (given.length === 0 && !orNone) context.addIssue(`needs one of ${names.join(", ")}`);
  });
}

/** Any scalar. By now `asTyped` has turned numbers and booleans back into the text that was typed. */
export const text = z.string().meta({ type: ["string", "number", "boolean"] });
export const textList = z.array(text);
export const filled = z.string().min(1, "must not be empty");
export const count = z.int().min(0, "must not be negative");
export const positive = z.int().min(1, "must be at least 1");

export const label = z.string().regex(DNS_LABEL, `must be ${DNS_LABEL_RULE}`);
export const dnsName = z
  .string()
  .regex(DNS_NAME, 'must be lower-case letters, digits, "-" and ".", with a letter or digit at each end');
export const dataKey = z.string().regex(/^(?!\.\.|\.$)[\w.-]{1,253}$/, 'must be letters, digits, "-", "_" and "."');
export const absolutePath = z
  .string()
  .regex(/^(?!.*\/\.\.(\/|$))\/.*[^/].*$/, 'must be an absolute path below /, without ".."');

const metadataKey = z
  .string()
  .regex(/^([a-z0-9.-]{1,253}\/)?[A-Za-z0-9]([\w.-]{0,61}[A-Za-z0-9])?$/, "must be a key such as example.com/team");
export const annotations = z.record(metadataKey, text);
export const labelMap = z.record(
  metadataKey,
  text.regex(/^([A-Za-z0-9]([\w.-]{0,61}[A-Za-z0-9])?)?$/, 'must be at most 63 letters, digits, "-", "_" and "."'),
);

const QUANTITY = "must be a quantity such as 500m, 128Mi or 2";
export const quantity = z.union([
  z.string().regex(/^(\d+\.?\d*|\.\d+)([KMGTPE]i|[numkMGTPE]|[eE][+-]?\d+)?$/, QUANTITY),
  z.number().min(0, QUANTITY),
]);

const CENTURY = 100 * 365 * 86_400_000;
export const duration = z.string().refine((written) => {
  const milliseconds = parseDuration(written) ?? 0;
  return milliseconds >= 1000 && milliseconds <= CENTURY;
}, "must be a duration from 1s to 36500d, such as 90s, 12h or 30d");

const OCTAL = "must be octal with a leading zero, such as 0644";
// Octal modes whose leading zero was probably forgotten. As decimal numbers they are modes that nobody means.
const MODES_WITHOUT_ZERO = [400, 440, 444, 500];
export const mode = z.union([
  count.max(0o777, OCTAL).refine((bits) => !MODES_WITHOUT_ZERO.includes(bits), OCTAL),
  z
    .string()
    .regex(/^0?[0-7]{3}$/, OCTAL)
    .transform((digits) => Number.parseInt(digits, 8)),
]);

/** Kubernetes' own fields, which the API server checks. */
export const raw = z.record(z.string(), z.unknown());
