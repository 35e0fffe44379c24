import * as z from "zod";
import { dnsLabel, imagePattern } from "./fields.ts";
import { NEED_FIELDS, NEED_NAMES } from "./need-fields.ts";
import type { Needs } from "./needs.ts";

/** For `.check`: the value is one that this need takes. */
export function isNeed(name: keyof Needs): z.core.$ZodCheck<unknown> {
  return z.superRefine((value: unknown, context) => {
    const mistake = NEED_FIELDS[name].mistakeIn(value);
    if (mistake) context.addIssue({ code: "custom", path: [...mistake.path], message: mistake.text });
  });
}

type NeedsShape = { [Name in keyof Needs]-?: z.ZodOptional<z.ZodType<NonNullable<Needs[Name]>>> };

const fields = NEED_NAMES.map((name) => {
  const { schema, description } = NEED_FIELDS[name];
  return [name, z.unknown().check(isNeed(name)).meta(schema).optional().describe(description)];
});

export const needsSchema = z.strictObject(Object.fromEntries(fields) as NeedsShape);

export const imageNeedsSchema = z.strictObject({
  match: imagePattern.describe("A repository with an optional tag; * matches any text."),
  container: dnsLabel.optional().describe("Limits it to the containers of this name."),
  ...needsSchema.shape,
});
