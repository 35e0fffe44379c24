import { realpathSync } from "node:fs";
import { isAbsolute, posix, relative, resolve, sep } from "node:path";

/**
 * Argo CD runs a plugin in the Application's directory, on a server that also holds its own credentials and other
 * teams' repositories. There a Workload may read only from its own.
 */
export function checkInRepository(file: string, { ARGOCD_APP_SOURCE_PATH: appPath }: NodeJS.ProcessEnv): void {
  if (appPath === undefined) return;
  const repository = resolve(posix.relative(posix.join("/", appPath), "/"));
  const path = relative(realpathSync(repository), realpathSync(file));
  if (isAbsolute(path) || path.split(sep)[0] === "..")
    throw new Error("it is outside the repository, and under Argo CD nothing else may be read");
}
