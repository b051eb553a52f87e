// Where a reader takes `@name` for a mention. Every step is linear, since a post may be 1 MiB.

const FENCE = /^[ \t]*(?:(?:[-*+]|\d+[.)]) +)?(`{3,}|~{3,})/;
const QUOTE = /^\s*>/;
const URL_TAIL = /(?::\/\/|\bwww\.|\bmailto:)[!#-(*-;=?-~]*/g;
const DECORATOR = /^\s*@[\w.-]+(?:\(.*\))?\s*$/;
const DEFINITION = /^\s*(?:[a-z]+ ){0,3}(?:def|class|function|func?|void) \w+(?: ?[(:{<]| extends | implements )/;
// A letter of a script that puts spaces between its words. Chinese or Japanese text may touch a mention.
const LETTER = "A-Za-z0-9\\u00c0-\\u02af\\u0300-\\u052f\\u1e00-\\u1fff";
/** What comes before the @ of an e-mail address, a path or a value. */
const JOINS_BEFORE = new RegExp(`[${LETTER}@/\\\\=$]`);
/** What follows the name in a longer word, a call or a package's scope. */
const JOINS_AFTER = new RegExp(`^(?:[${LETTER}(]|[/\\\\][\\w.*{-])`);
const LONGEST_NAME = 160;

/** The aliases and `alias@machine` addresses that a post mentions, in lower case. */
export function mentionsIn(body: string): Set<string> {
  const names = new Set<string>();
  for (const line of body.includes("@") ? proseLines(body) : []) {
    if (!line.includes("@")) continue;
    const text = withoutCodeSpans(line).replace(URL_TAIL, " ");
    let lastEnd: number | undefined;
    for (const { 0: word, index } of text.matchAll(/@[\w.-]+(?:@\w[\w.-]*){0,2}/g)) {
      const before = text[index - 1] ?? "", end = index + word.length;
      const followsMention = before === "/" && lastEnd === index - 1;
      if ((JOINS_BEFORE.test(before) && !followsMention) || JOINS_AFTER.test(text.slice(end, end + 2))) continue;
      names.add(word.slice(1, LONGEST_NAME).toLowerCase());
      lastEnd = end;
    }
  }
  return new Set(names.values().flatMap(readingsOf));
}

/** The lines that are neither in a fenced block, nor quoted, nor the decorators of a definition. */
function proseLines(body: string): string[] {
  const lines: string[] = [];
  let openFence: string | undefined;
  for (const line of body.split(/\r\n?|\n/)) {
    const [start, fence] = FENCE.exec(line) ?? [], rest = line.slice(start?.length);
    if (openFence) {
      if (fence?.startsWith(openFence) && rest.trim() === "") openFence = undefined;
    } else if (fence && !rest.includes(fence[0]!)) openFence = fence;
    else if (!QUOTE.test(line)) {
      if (DEFINITION.test(line)) { while (DECORATOR.test(lines.at(-1) ?? "")) lines.pop(); }
      lines.push(line);
      continue;
    }
    if (lines.at(-1)) lines.push("");
  }
  return lines;
}

/** A line without its inline code, which runs from some backticks to the next run of as many. */
function withoutCodeSpans(line: string): string {
  const parts = line.split(/(`+)/), lastAt = new Map<string, number>(), kept: string[] = [];
  for (let at = 1; at < parts.length; at += 2) lastAt.set(parts[at]!, at);
  for (let at = 0; at < parts.length; at++) {
    if (at % 2 === 1 && lastAt.get(parts[at]!)! > at) at = parts.indexOf(parts[at]!, at + 1);
    kept.push(parts[at]!);
  }
  return kept.join("");
}

/** An alias may hold `._-`, which are punctuation too at the end of a word or when doubled, so each reading counts. */
function readingsOf(word: string): string[] {
  return [word, ...Array.from(word.matchAll(/(?=[._-]+$|--|\.\.)/g), ({ index }) => word.slice(0, index))]
    .filter((alias) => alias !== "");
}
