// The dashboard's page imports this too, so it needs nothing of Deno's.

/**
 * A character of a script that puts no spaces between words. Each counts as a word, so a phrase finds any run of them.
 * The two code points are the Japanese marks for a long vowel, which belong to no one script.
 */
export const UNSPACED =
  /[\p{sc=Han}\p{sc=Hiragana}\p{sc=Katakana}\u30fc\uff70\p{sc=Thai}\p{sc=Lao}\p{sc=Khmer}\p{sc=Myanmar}]/gu;

const WORD = new RegExp(
  String.raw`(?=[\p{L}\p{N}])(?:${UNSPACED.source}\p{M}*|(?:(?!${UNSPACED.source})[\p{L}\p{N}\p{M}])+)`,
  "gu",
);

/** The words and quoted phrases of a search. */
export function termsIn(query: string): string[] {
  return Array.from(query.matchAll(/"([^"]*)"|[^\s"]+/g), ([all, inner]) => inner ?? all)
    .filter((term) => /[\p{L}\p{N}]/u.test(term));
}

/**
 * Where a text holds any of some terms, as the search index reads it: whatever the case, the accents and what is
 * between the words, and with a term's last word standing for any that begins with it. The ranges may overlap.
 */
export function* matchesIn(text: string, terms: readonly string[]): Generator<[start: number, end: number]> {
  const phrases = terms.map((term) => (term.match(WORD) ?? []).map(folded)).filter(({ length }) => length > 0);
  const longest = Math.max(0, ...phrases.map(({ length }) => length)), recent: { word: string; start: number }[] = [];
  for (const { 0: word, index: start } of longest > 0 ? text.matchAll(WORD) : []) {
    if (recent.push({ word: folded(word), start }) > longest) recent.shift();
    const found = phrases.find((phrase) =>
      phrase.every((wanted, at) => {
        const seen = recent.at(at - phrase.length)?.word;
        return at === phrase.length - 1 ? seen?.startsWith(wanted) : seen === wanted;
      })
    );
    if (found) yield [recent.at(-found.length)!.start, start + word.length];
  }
}

function folded(word: string): string {
  return word.normalize("NFD").replace(/\p{M}/gu, "").toLowerCase();
}
