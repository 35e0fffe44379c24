// What text picks up in browsers, chats and word processors, where it looks right and reads as something else.

const SPACES = "\\u00a0\\u2000-\\u200b\\u202f\\u205f\\u2060\\u3000\\ufeff";

export const ODD_SPACE = new RegExp(`[${SPACES}]`);

/** In an unquoted scalar: an odd space where YAML would have taken a real one for layout. */
export const ODD_LAYOUT = new RegExp(`(?<=^-?|^[\\w./-]+:)[${SPACES}]|[${SPACES}]$`);

export const CURLY_QUOTED = /^[‘“„].*[’”“]$/s;

export function oddSpaceProblem(character: string): string {
  const code = `U+${character.charCodeAt(0).toString(16).toUpperCase().padStart(4, "0")}`;
  return /[\u200b\u2060\ufeff]/.test(character)
    ? `an invisible character (${code}); delete it`
    : `a no-break or other special space (${code}); type an ordinary space in its place`;
}
