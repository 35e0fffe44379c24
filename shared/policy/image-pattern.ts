const DOCKER_HUB = /^(?:index\.|registry-1\.)?docker\.io\//;
const REGISTRY = /^(?:localhost|[^/]*[.:][^/]*)\//;

/** An image reference without its tag and digest. */
export function repositoryOf(image: string): string {
  const name = image.split("@")[0] ?? "";
  const colon = name.lastIndexOf(":");
  return colon > name.lastIndexOf("/") ? name.slice(0, colon) : name;
}

/** Docker Hub's repositories have several names, from `nginx` to `docker.io/library/nginx`. */
function namesOf(repository: string): string[] {
  if (REGISTRY.test(repository) && !DOCKER_HUB.test(repository)) return [repository];
  const short = repository.replace(DOCKER_HUB, "").replace(/^library\//, "");
  const paths = short.includes("/") ? [short] : [short, `library/${short}`];
  return [...paths, ...paths.map((path) => `docker.io/${path}`)];
}

/** A regular expression could take very long on a pattern with many stars. */
function matchesText(parts: string[], text: string): boolean {
  const [first = "", last = ""] = [parts[0], parts.at(-1)];
  if (parts.length === 1) return text === first;
  if (!text.startsWith(first)) return false;
  let end = first.length;
  for (const part of parts.slice(1, -1)) {
    const start = text.indexOf(part, end);
    if (start < 0) return false;
    end = start + part.length;
  }
  return text.slice(end).endsWith(last);
}

/** A pattern is a repository with an optional tag or digest, in which `*` matches any text. */
export function imageMatcher(image: unknown): (pattern: string) => boolean {
  // No registry has a longer reference.
  if (typeof image !== "string" || image.length > 1024) return () => false;
  const repository = repositoryOf(image);
  const version = image.slice(repository.length) || ":latest";
  const [tag, digest] = version.split("@");
  const endings = digest ? ["", tag, `@${digest}`, version] : ["", tag];
  const spellings = namesOf(repository).flatMap((name) => endings.map((ending) => name + ending));
  return (pattern) => {
    const parts = pattern.replace(DOCKER_HUB, "docker.io/").split("*");
    return spellings.some((spelling) => matchesText(parts, spelling));
  };
}
