// Patterns for relative paths. Each becomes a nondeterministic automaton, and two overlap if their automata can read
// one path together. That takes at most the product of their lengths in steps, however many wildcards they have.

/** The characters in some ranges of code points or, if negated, all others but the slash. */
interface CharacterSet {
  ranges: readonly (readonly [number, number])[];
  isNegated?: boolean;
}

/** Each state's edges. One without a set reads nothing. State 0 is the start and state 1 accepts. */
type Automaton = { set?: CharacterSet; to: number }[][];

/** How many steps some comparisons may still take between them. */
export interface Budget {
  steps: number;
}

const SLASH = "/".codePointAt(0)!;
const ANY_IN_NAME: CharacterSet = { ranges: [], isNegated: true };
const MOST_CACHED = 2000;
const automata = new Map<string, Automaton>();

/** Whether a pattern has `*` or `?`. Brackets alone make no glob, since frameworks put them in file names. */
export function isGlob(pattern: string): boolean {
  return /[*?]/.test(pattern);
}

/** What a shell makes of each `{a,b}` in a pattern, or nothing if that is more than `limit` patterns. */
export function expandBraces(pattern: string, limit: number): string[] | undefined {
  const patterns = new Set([pattern]);
  for (const each of patterns) {
    const group = /\{([^{}]*,[^{}]*)\}/.exec(each);
    if (!group) continue;
    const [before, after] = [each.slice(0, group.index), each.slice(group.index + group[0].length)];
    patterns.delete(each);
    for (const choice of group[1]!.split(",")) patterns.add(before + choice + after);
    if (patterns.size > limit) return undefined;
  }
  return [...patterns];
}

/** Whether the last name of a path has an extension, and so is taken for a file's. */
export function hasExtension(path: string): boolean {
  return /[^/]\.[^/]+$/.test(path);
}

/**
 * Whether a pattern covers a path. A pattern that ends in a slash covers all below it, and so does a glob without an
 * extension. Case and Unicode form are ignored, as a Mac's disk ignores them.
 */
export function matches(pattern: string, path: string): boolean {
  const [folded, file] = [fold(pattern), fold(path)];
  if (!isGlob(folded)) return folded.endsWith("/") ? `${file}/`.startsWith(folded) : file === folded;
  if (!file.startsWith(fixedStartOf(folded))) return false;
  const automaton: Automaton = [[], []];
  automaton[addText(automaton, 0, file)]!.push({ to: 1 });
  return acceptTogether(automatonOf(folded), automaton);
}

/**
 * Whether some path could match both patterns, or one names a file where the other needs a folder. Once the budget
 * is spent, patterns that it would take steps to tell apart count as overlapping.
 */
export function overlap(one: string, other: string, budget?: Budget): boolean {
  const [a, b] = [fold(one), fold(other)];
  if (a.startsWith(`${b}/`) || b.startsWith(`${a}/`)) return true;
  if (!isGlob(a) && !isGlob(b)) return matches(a, b) || matches(b, a);
  const [startOfA, startOfB] = [fixedStartOf(a), fixedStartOf(b)], [endOfA, endOfB] = [fixedEndOf(a), fixedEndOf(b)];
  return (startOfA.startsWith(startOfB) || startOfB.startsWith(startOfA)) &&
    (endOfA.endsWith(endOfB) || endOfB.endsWith(endOfA)) && acceptTogether(automatonOf(a), automatonOf(b), budget);
}

/** Whether all that `inner` covers is plainly covered by `outer`. For two different globs it may wrongly say no. */
export function includes(outer: string, inner: string): boolean {
  if (outer === "**" || fold(outer) === fold(inner)) return true;
  if (outer.endsWith("/") && !isGlob(outer)) return matches(outer, inner);
  return !isGlob(inner) && !inner.endsWith("/") && matches(outer, inner);
}

/** A path in the form in which paths are compared. */
export function fold(path: string): string {
  return path.normalize().toLowerCase();
}

/** What every path that a pattern covers starts with. */
function fixedStartOf(pattern: string): string {
  return pattern.split(/[*?[]/, 1)[0]!.replace(/\/$/, "");
}

/** What every path that a pattern covers ends with. */
function fixedEndOf(pattern: string): string {
  return isFolder(pattern) ? "" : pattern.split(/[*?\]/]/).at(-1)!;
}

function isFolder(pattern: string): boolean {
  return pattern.endsWith("/") || (isGlob(pattern) && !hasExtension(pattern));
}

function automatonOf(pattern: string): Automaton {
  if (automata.size > MOST_CACHED) automata.clear();
  if (!automata.has(pattern)) automata.set(pattern, compile(pattern));
  return automata.get(pattern)!;
}

function compile(pattern: string): Automaton {
  const automaton: Automaton = [[], []];
  const end = addPattern(automaton, 0, pattern.replace(/(\/\*\*)*\/?$/, ""));
  automaton[end]!.push({ to: 1 });
  if (isFolder(pattern)) {
    const below = addText(automaton, end, "/");
    automaton[below]!.push({ set: ANY_IN_NAME, to: below }, { set: only(SLASH), to: below }, { to: 1 });
  }
  return automaton;
}

/** Adds the states that read `pattern` after the state `from`, and gives the last. */
function addPattern(automaton: Automaton, from: number, pattern: string): number {
  const tokens = /(?<=^|\/)\*\*\/|\*+|\[[^[\]/*?]+\]|./gsu;
  for (const { 0: token, index } of pattern.matchAll(tokens)) {
    const to = automaton.push([]) - 1, edges = automaton[from]!;
    if (token === "**/") {
      const inside = automaton.push([]) - 1;
      edges.push({ to }, { set: ANY_IN_NAME, to: inside });
      automaton[inside]!.push({ set: ANY_IN_NAME, to: inside }, { set: only(SLASH), to: inside });
      automaton[inside]!.push({ set: only(SLASH), to });
    } else if (token.startsWith("*")) {
      edges.push({ to });
      automaton[to]!.push({ set: ANY_IN_NAME, to });
    } else if (token === "?") {
      edges.push({ set: ANY_IN_NAME, to });
    } else {
      // Brackets always stand for themselves too, so that a file with such a name is covered.
      automaton[addText(automaton, from, token)]!.push({ to });
      if (/^\[./s.test(token) && isGlob(nameAt(pattern, index))) {
        edges.push({ set: parseClass(token.slice(1, -1)), to });
      }
    }
    from = to;
  }
  return from;
}

function addText(automaton: Automaton, from: number, text: string): number {
  for (const character of text) {
    const to = automaton.push([]) - 1;
    automaton[from]!.push({ set: only(character.codePointAt(0)!), to });
    from = to;
  }
  return from;
}

function nameAt(pattern: string, index: number): string {
  return pattern.slice(pattern.lastIndexOf("/", index) + 1).split("/", 1)[0]!;
}

function only(code: number): CharacterSet {
  return { ranges: [[code, code]] };
}

function parseClass(text: string): CharacterSet {
  const isNegated = /^[!^]./s.test(text);
  const ranges = [...text.slice(Number(isNegated)).matchAll(/(.)(?:-(.))?/gsu)]
    .map(([, first, last = first]) => [first!.codePointAt(0)!, last!.codePointAt(0)!] as const);
  return { ranges, isNegated };
}

function contains({ ranges, isNegated }: CharacterSet, code: number): boolean {
  const isListed = ranges.some(([first, last]) => first <= code && code <= last);
  return isNegated ? !isListed && code !== SLASH : isListed;
}

function shareCharacter(a: CharacterSet, b: CharacterSet): boolean {
  if (a.isNegated && b.isNegated) return true;
  // The lowest shared character starts a range, or follows one that is left out.
  const isShared = (code: number): boolean => contains(a, code) && contains(b, code);
  const bordersShared = ([first, last]: readonly [number, number]): boolean => isShared(first) || isShared(last + 1);
  return a.ranges.some(bordersShared) || b.ranges.some(bordersShared) || isShared(SLASH + 1);
}

function acceptTogether(a: Automaton, b: Automaton, budget: Budget = { steps: Infinity }): boolean {
  const reached = new Set([0]);
  for (const pair of reached) {
    const i = Math.floor(pair / b.length), j = pair % b.length;
    if ((i === 1 && j === 1) || --budget.steps < 0) return true;
    for (const edge of b[j]!) if (!edge.set) reached.add(i * b.length + edge.to);
    for (const { set, to } of a[i]!) {
      if (!set) reached.add(to * b.length + j);
      else {for (const edge of b[j]!) {
          if (edge.set && shareCharacter(set, edge.set)) reached.add(to * b.length + edge.to);
        }}
    }
  }
  return false;
}
