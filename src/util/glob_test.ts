import assert from "node:assert/strict";
import * as fc from "fast-check";
import { expandBraces, hasExtension, includes, isGlob, matches, overlap } from "./glob.ts";

const name = fc.array(fc.constantFrom("a", "b", "a.b", "*", "?", "*.b", "[!a]*"), { minLength: 1, maxLength: 2 })
  .map((parts) => parts.join("").replaceAll("**", "*"));
const pattern = fc.tuple(
  fc.array(fc.oneof({ arbitrary: name, weight: 4 }, fc.constant("**")), { minLength: 1, maxLength: 3 }),
  fc.constantFrom("", "", "/"),
).map(([names, end]) => names.join("/") + end);

const NAMES = ["a", "b", "ab", "ba", "a.b", "b.b", "aa.b"];
const below = (folders: string[]) => folders.flatMap((folder) => NAMES.map((name) => `${folder}/${name}`));
const PATHS = [...NAMES, ...below(NAMES), ...below(below(NAMES.slice(0, 2)))];

/** The same rules, as a regular expression. */
function reference(pattern: string) {
  const isFolder = pattern.endsWith("/") || (isGlob(pattern) && !hasExtension(pattern));
  const tokens = { "**/": "(.+/)?", "**": "[^/]*", "*": "[^/]*", "?": "[^/]", ".": "\\.", "[!a]": "[^a/]" };
  const source = pattern.replace(/(\/\*\*)*\/?$/, "").replace(/\*\*\/?|[*?.]|\[!a\]/g, (token) => tokens[token]);
  return new RegExp(`^${source}${isFolder ? "(/.*)?" : ""}$`);
}

const covered = (pattern: string) => PATHS.filter(RegExp.prototype.test, reference(pattern));

Deno.test("a pattern matches what the same regular expression does", async () => {
  await fc.assert(
    fc.property(pattern, (glob) => assert.deepEqual(PATHS.filter((path) => matches(glob, path)), covered(glob))),
    { seed: 17, numRuns: 200 },
  );
});

Deno.test("patterns that share a path overlap, and one includes another only if it covers all of it", async () => {
  await fc.assert(
    fc.property(pattern, pattern, (a, b) => {
      const [ofA, ofB] = [new Set(covered(a)), new Set(covered(b))];
      assert.equal(overlap(a, b), overlap(b, a));
      if (!ofA.isDisjointFrom(ofB)) assert.ok(overlap(a, b));
      if (includes(a, b)) assert.ok(ofA.isSupersetOf(ofB));
    }),
    { seed: 17, numRuns: 1500 },
  );
});

Deno.test("patterns that no path fits together do not overlap", () => {
  const apart = [
    ["**/*.ts", "**/*.md"],
    ["**/*.ts", "README.md"],
    ["src/", "src2/"],
    ["src/*.ts", "src/cli/*.ts"],
    ["src/a*.ts", "src/b*.ts"],
    ["*.[ch]", "*.[!ch]"],
    ["app/[id]/page.tsx", "app/i/page.tsx"],
    ["app/[id]/*.tsx", "app/[orderId]/*.tsx"],
  ];
  const together = [
    ["src/a*.ts", "src/*b.ts"],
    ["**/*.ts", "src/"],
    ["app/[id]/page.tsx", "app/[id]/*.tsx"],
    ["app/[id].tsx", "app/[id].*"],
    ["*.[a-d]", "x.c"],
    ["v1.2", "v1.2/notes.md"],
    ["SRC/Caf\u00e9.ts", "src/cafe\u0301.ts"],
  ];
  assert.deepEqual([apart.filter(([a, b]) => overlap(a, b)), together.filter(([a, b]) => !overlap(a, b))], [[], []]);
});

Deno.test("patterns that would make a backtracking matcher hang are decided", () => {
  assert.equal(matches(`${"*a".repeat(100)}.b`, `${"a".repeat(200)}.c`), false);
  const [one, other] = [`${"*a".repeat(50)}.b?`, `${"a*".repeat(50)}.c?`];
  assert.deepEqual([overlap(one, other), overlap(one, other, { steps: 100 })], [false, true]);
});

Deno.test("braces expand as in a shell, up to a limit", () => {
  assert.deepEqual(expandBraces("{a,{b,c}}/{{name}}.{x,}", 10)!.sort(), [
    ...["a/{{name}}.", "a/{{name}}.x", "b/{{name}}.", "b/{{name}}.x", "c/{{name}}.", "c/{{name}}.x"],
  ]);
  assert.equal(expandBraces("{a,b}".repeat(100), 100), undefined);
});
