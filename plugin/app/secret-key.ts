import type { KubeObject } from "../../shared/kube/objects.ts";
import { didYouMean, InputError } from "./errors.ts";

export interface SecretKey {
  secret: string;
  key: string;
}

/** Reads "db-auth/password". */
export function parseSecretKey(text: string): SecretKey {
  const [secret, key, ...rest] = text.split("/");
  if (secret && key && rest.length === 0) return { secret, key };
  throw new InputError(`"${text}" is not SECRET/KEY, such as db-auth/password`);
}

export function addressOf({ secret, key }: SecretKey): string {
  return `${secret}/${key}`;
}

function alternatives(word: string, known: string[]): string {
  return didYouMean(word, known) || (known.length > 0 ? `; it has ${known.join(", ")}` : "");
}

export function pickSecret(secrets: KubeObject[], app: string, { secret }: SecretKey): KubeObject {
  const [found, namesake] = secrets.filter(({ metadata }) => metadata.name === secret);
  if (namesake) throw new InputError(`${app} has a Secret ${secret} in several namespaces; use kubectl for it`);
  if (found) return found;
  const names = secrets.map(({ metadata }) => metadata.name ?? "");
  throw new InputError(`${app} has no Secret ${secret}${alternatives(secret, names)}`);
}

export function pickKey(keys: string[], { secret, key }: SecretKey): string {
  if (keys.includes(key)) return key;
  throw new InputError(`Secret ${secret} has no key ${key}${alternatives(key, keys)}`);
}
