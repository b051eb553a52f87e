import { toBytes } from "./_bytes.ts";
import { removeFolder } from "./_files.ts";
import type { Objects } from "./_objects.ts";

/** A run of lines that differs between two texts. Each range is a first index and the one after the last. */
export interface Difference {
  from: [number, number];
  to: [number, number];
}

/** Compares each pair of texts, with one run of git for all of them. */
export async function differencesOf(objects: Objects, pairs: readonly [string, string][]): Promise<Difference[][]> {
  const differences = pairs.map((): Difference[] => []);
  if (pairs.every(([from, to]) => from === to)) return differences;
  const folder = `${objects.place.folder}/diff-${crypto.randomUUID()}`;
  try {
    for (const side of [0, 1]) {
      Deno.mkdirSync(`${folder}/${side}`, { recursive: true });
      pairs.forEach((pair, index) => Deno.writeFileSync(`${folder}/${side}/${index}`, toBytes(pair[side]!)));
    }
    const args = ["-C", folder, "diff", "--no-index", "--no-renames", "--text", "--unified=0", "0", "1"];
    let current: Difference[] = [];
    for (const line of (await objects.git(args, { maxCode: 1 })).split("\n")) {
      if (line.startsWith("diff ")) current = differences[Number(line.slice(line.lastIndexOf("/") + 1))]!;
      const header = /^@@ -(\d+)(?:,(\d+))? \+(\d+)(?:,(\d+))? @@/.exec(line);
      if (header) current.push({ from: rangeAt(header[1]!, header[2]), to: rangeAt(header[3]!, header[4]) });
    }
    return differences;
  } finally {
    removeFolder(folder);
  }
}

/** Where a range of the first text's lines is in the second. */
export function mapRange([start, end]: [number, number], differences: readonly Difference[]): [number, number] {
  let first = start, last = end;
  for (const { from, to } of differences) {
    if (from[1] <= start) first = start + to[1] - from[1];
    else if (from[0] <= start) first = to[0];
    if (from[0] < end) last = Math.max(end - from[1], 0) + to[1];
  }
  return [first, start === end ? first : Math.max(first, last)];
}

// A header counts from 1, and places an empty range after the line that it names.
function rangeAt(line: string, count: string = "1"): [number, number] {
  const start = Number(line) - (count === "0" ? 0 : 1);
  return [start, start + Number(count)];
}
