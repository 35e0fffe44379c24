import { InputError } from "../../app/errors.ts";
import { checkAppName } from "../../app/names.ts";
import { type Owner, ownerOf } from "../../inventory/owner.ts";
import type { CommandSession } from "./session.ts";

/** The app that a command's NAME means, in the namespace of `-n` or of the context. */
export async function ownerNamed(name: string | undefined, session: CommandSession): Promise<Owner> {
  checkAppName(name ?? "");
  return ownerOf({ name: name ?? "", namespace: (await session.cluster()).namespace });
}

export function parseRevision(text: string | undefined): number | undefined {
  if (text === undefined) return undefined;
  if (/^\d+$/.test(text)) return Number(text);
  throw new InputError(`REVISION is a number from kubectl app history, not "${text}"`);
}
