import manifest from "../package.json" with { type: "json" };

/** The bundler fills it in. */
declare const CONTENT_HASH: string | undefined;

export const VERSION: string = manifest.version;

/** A hash of the sources and the locked libraries, which tells two builds of one version apart. */
export const BUILD: string = typeof CONTENT_HASH === "string" ? CONTENT_HASH : "source";

export const FULL_VERSION = `${VERSION}+${BUILD}`;
