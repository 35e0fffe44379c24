export const MAX_BYTES = 32 * 1024 * 1024;
export const MAX_DEPTH = 200;
export const MAX_VALUES = 1_000_000;

/** What is left for one command's whole input. Aliases count as what they expand to. */
export interface Budget {
  values: number;
  characters: number;
}

export function fullBudget(): Budget {
  return { values: MAX_VALUES, characters: MAX_BYTES };
}

export const TOO_LARGE = `the input is larger than the limit of ${MAX_BYTES / 1024 / 1024} MiB; split it into several apps`;
export const TOO_DEEP = `maps and lists are nested deeper than the limit of ${MAX_DEPTH} levels`;
export const TOO_MANY = `the input has more than the limit of ${MAX_VALUES / 1e6} million values; split it into several apps`;
export const TOO_EXPANDED = `aliases expand the input past the limit of ${MAX_VALUES / 1e6} million values or ${MAX_BYTES / 1024 / 1024} MiB`;
