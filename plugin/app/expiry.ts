import type { KubeObject } from "../../shared/kube/objects.ts";
import { textOf } from "../../shared/kube/secret-data.ts";
import { readCertificate, renewalTime } from "../../shared/pki/read.ts";
import { recipeOf } from "./generated.ts";

/** One line for each of the app's own certificates that is due for renewal, has expired or cannot be read. */
export function certificateWarnings(liveSecrets: KubeObject[], now: Date): string[] {
  return liveSecrets.flatMap((secret) => {
    const recipe = recipeOf(secret);
    if (!recipe?.certificate && !recipe?.authority) return [];
    const what = `the ${recipe.authority ? "CA" : "certificate"} in Secret ${secret.metadata.name}`;
    const certificate = readCertificate(textOf(secret, "tls.crt"));
    if (!certificate) return `${what} cannot be read; "kubectl app restart" replaces it`;
    if (now.getTime() < renewalTime(certificate)) return [];
    const expired = certificate.notAfter <= now.getTime();
    const day = new Date(certificate.notAfter).toISOString().slice(0, 10);
    const mend =
      recipe.authority && !expired
        ? 'delete that Secret and run "kubectl app restart" to replace it and all that it signed'
        : '"kubectl app restart" renews it';
    return `${what} ${expired ? "expired" : "expires"} on ${day}; ${mend}`;
  });
}
