// Reads the conflict markers in a file that git has merged.

/** Markers are far longer than git's usual seven characters, so that no line of a real file passes for one. */
export const MARKER_SIZE = 251;

/** One side of a merged file. */
export interface Resolution {
  /** The file with every conflict resolved for this side. Each line keeps its ending. */
  lines: string[];
  /** Where in those lines each conflict is: its first index, and the one after its last. */
  ranges: [number, number][];
}

const [OPENING, DIVIDER, CLOSING] = ["<", "=", ">"].map((character) => character.repeat(MARKER_SIZE));

/** A text's lines, each with its ending. */
export function linesOf(text: string): string[] {
  return text.match(/[^\n]*\n|[^\n]+/g) ?? [];
}

/** Splits a merged file into its two sides. The labels are the ids of the two commits, which neither can contain. */
export function splitSides(merged: string, labels: readonly [string, string]): [Resolution, Resolution] {
  const ours: Resolution = { lines: [], ranges: [] }, theirs: Resolution = { lines: [], ranges: [] };
  let within: Resolution | undefined, start = 0;
  const enter = (side: Resolution | undefined): void => {
    within?.ranges.push([start, within.lines.length]);
    within = side;
    start = side?.lines.length ?? 0;
  };
  const opening = `${OPENING} ${labels[0]}`, closing = `${CLOSING} ${labels[1]}`;
  for (const line of linesOf(merged)) {
    if (!within && line.startsWith(opening)) enter(ours);
    else if (within === ours && line.trimEnd() === DIVIDER) enter(theirs);
    else if (within === theirs && line.startsWith(closing)) enter(undefined);
    else for (const side of within ? [within] : [ours, theirs]) side.lines.push(line);
  }
  return [ours, theirs];
}
