import { InputError } from "../errors.ts";

export const DNS_LABEL = /^[a-z0-9]([a-z0-9-]{0,61}[a-z0-9])?$/;
export const DNS_LABEL_RULE = 'at most 63 lower-case letters, digits and "-", with a letter or digit at each end';

export function checkAppName(name: string): void {
  if (DNS_LABEL.test(name)) return;
  const mend = /\/|\.(ya?ml|json)$|^\.$/.test(name)
    ? `to read a file or directory, write -f ${name}`
    : `use ${DNS_LABEL_RULE}`;
  throw new InputError(`"${name}" cannot name an app: ${mend}`);
}
