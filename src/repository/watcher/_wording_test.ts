import assert from "node:assert/strict";
import * as fc from "fast-check";
import { encode } from "gpt-tokenizer";
import { envelope, guidance } from "../../delivery/envelope.ts";
import { conflictNotice } from "./_wording.ts";

const WORDS = "user login form session token refresh api client cache index parse render handler payment".split(" ");
const LINES = [
  "  return user.name;",
  "    if (!session?.token) throw new AuthError(`No token for ${user.id}`);",
  "\tfor i, x := range xs { ys[i] = f(x, 0x1f) }",
  '  "greeting": "こんにちは、世界 🌍",',
  "",
];
const phrase = (separator: string, most: number) =>
  fc.array(fc.constantFrom(...WORDS), { minLength: 1, maxLength: most }).map((words) => words.join(separator));

function noticeOf(text: fc.Arbitrary<string>, { path, label, alias }: Record<string, fc.Arbitrary<string>>) {
  const excerpt = fc.record({ start: fc.integer({ min: 1, max: 9999 }), count: fc.nat(40), text });
  const hunks = fc.array(fc.record({ ours: excerpt, theirs: excerpt }), { maxLength: 5 });
  const files = fc.array(fc.record({ path, kind: fc.constantFrom("content", "add/add"), hunks }), { minLength: 1 });
  const workers = fc.array(fc.record({ peer: fc.record({ alias, task: label }), isRunning: fc.boolean() }), {
    minLength: 1,
    maxLength: 3,
  });
  return fc.tuple(files, workers, label)
    .map(([files, workers, branch]) => conflictNotice(files, { type: "workers", workers, branch }));
}

Deno.test("a notice of everyday names and code is under 150 tokens, with all its wrapping", async () => {
  const text = fc.array(fc.constantFrom(...LINES), { maxLength: 6 }).map((lines) => lines.join("\n"));
  const path = phrase("/", 8).map((name) => `${name}.tsx`);
  const copy = {
    ts: 5e4,
    fromAlias: "c2c-system",
    toAlias: "opencode-heron",
    room: null,
    tag: null,
    intent: "conflict",
  };
  const letter = { copy, id: "9f3a1c7e" };
  await fc.assert(
    fc.property(noticeOf(text, { path, label: phrase("-", 12), alias: phrase("-", 2) }), (notice) => {
      const whole = `${envelope(letter, notice)}\n${guidance([letter], { form: "heredoc" })}`;
      assert.ok(encode(whole).length < 150, `${encode(whole).length} tokens in ${whole}`);
    }),
    { seed: 17, numRuns: 500 },
  );
});

Deno.test("no names or code take a notice past 150 tokens, or put a line of their own into it unquoted", async () => {
  const any = fc.string({
    unit: fc.oneof(fc.constantFrom("\n", "\r"), fc.string({ unit: "binary", maxLength: 1 })),
    size: "medium",
  });
  await fc.assert(
    fc.property(noticeOf(any, { path: any, label: any, alias: phrase("-", 2) }), (notice) => {
      assert.ok(encode(notice).length < 150, notice);
      assert.deepEqual(notice.split("\n").slice(1, -1).filter((line) => !line.startsWith("> ")), []);
    }),
    { seed: 17, numRuns: 300 },
  );
});
