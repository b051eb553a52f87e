/**
 * Whether a text has every line that a change has added, and none that it has removed. Lines without a letter or a
 * digit prove nothing, and a change that has only those, or only moves lines, is never found.
 */
export function hasLinesOf(text: string, change: { before: string; after: string }): boolean {
  const [before, after, found] = [countLines(change.before), countLines(change.after), countLines(text)];
  const changed = [...new Set([...before.keys(), ...after.keys()])].filter((line) =>
    before.get(line) !== after.get(line)
  );
  return changed.length > 0 && changed.every((line) => {
    const [was, wanted, is] = [before.get(line) ?? 0, after.get(line) ?? 0, found.get(line) ?? 0];
    return wanted > was ? is >= wanted : is <= wanted;
  });
}

function countLines(text: string): Map<string, number> {
  const counts = new Map<string, number>();
  for (const line of text.split("\n")) if (/[\w\x80-\xff]/.test(line)) counts.set(line, (counts.get(line) ?? 0) + 1);
  return counts;
}
