/** What differs from run to run, and which a later command may quote: digests, pairing codes, ids and drawn aliases. */
const NAMES = [
  /sha256:[\da-f…]+/,
  /\b(?:[\dA-Z]{5}-){3}[\dA-Z]{5}\b/,
  /\b[\da-f]{8}(?:-[\da-f]{4}){3}-[\da-f]{12}\b/,
  /\b[\da-f]{4,}\b/,
  /\b(?:claude|codex)-[a-z]+\b/,
];

/** What differs from run to run and is never quoted: dates, ages, durations and times of day. */
const TIMES = [
  /\d{4}-\d\d-\d\dT[\d:.]+Z/,
  /\b\d{10}(?:\.\d+)?\b/,
  /just now|\b\d+ ?(?:ms|s|m)\b(?: ago)?/,
  /\b\d\d:\d\d(?::\d\d)?\b/,
];

const VARYING = new RegExp(`(${[...TIMES, ...NAMES, /\s*…\s*/, /\s+/].map(({ source }) => source).join("|")})`);

function kindOf(word: string, kinds: RegExp[]) {
  return kinds.find(({ source }) => new RegExp(`^(?:${source})$`).test(word));
}

/**
 * Compares what a page shows with what was printed, and gives the real value of each id or other name that it shows.
 * Times and the width of columns may differ, and `…` stands for anything. It gives nothing if they do not match.
 */
export function matchOutput(shown: string, printed: string): Map<string, string> | undefined {
  const names: string[] = [];
  const parts = shown.trim().split(VARYING).map((part, at) => {
    if (at % 2 === 0) return RegExp.escape(part);
    const time = kindOf(part, TIMES), name = kindOf(part, NAMES);
    if (time) return `(?:${time.source})`;
    if (!name) return part.includes("…") ? "[^]*?" : part.includes("\n") ? "\\s*\\n\\s*" : " +";
    names.push(part);
    return `(${name.source})`;
  });
  const match = new RegExp(`^${parts.join("")}$`).exec(printed.trim());
  return match ? new Map(names.map((name, at) => [name, match[at + 1]])) : undefined;
}
