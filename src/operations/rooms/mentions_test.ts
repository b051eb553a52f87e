import assert from "node:assert/strict";
import * as fc from "fast-check";
import { mentionsIn } from "./mentions.ts";

const MENTIONS = [
  ...["@X", "@X, look", "so,@X", "done.@X", "(@X)", "cc:@X!", "**@X**", "_@X_", "__@X__", "~~@X~~", "@X's turn", "@X."],
  ...[
    "请@X看一下",
    "@Xさん、",
    "@X님",
    "- @X: yes",
    '"@X"',
    "@X...well",
    "@X--look",
    "@other/@X",
    "@X/@other",
    "a > b @X",
  ],
  ...["`code` @X `code`", "a stray ` and @X", "```a``` @X", "[@X](https://a.example)", "(https://a.example)@X"],
  ...["```\ncode\n```\n@X", "> quoted\n@X", "@X\nclass is over", "@X\n```py\ndef f():\n```", "@X (the reviewer)"],
];
const OTHER_USES = [
  ...["`@X`", "``a ` @X``", "run `npm i @X` now", "```\n@X\n```", "~~~py\n@X\n~~~", "````\n```\n@X\n```\n````"],
  ...["- ```\n  @X\n  ```", "> @X said", "  >> @X", "https://a.example/@X", "https://a.example/?to=a,@X", "src/@X"],
  ...["C:\\@X", "me@X", "me@X.example", "josé@X", "@X/pkg", "@X/*", "@X@machine", "@other@X", "@Xé", "@X2", "@X.ts"],
  ...[
    "@X()",
    '@X.route("/")',
    "@X\ndef f():",
    "  @X\n  @other(1)\n  async def f():",
    "@X\nexport class A {",
    "user=@X",
  ],
];

Deno.test("of any mix of lines, exactly those that a reader takes for mentions count", async () => {
  const piece = fc.oneof(
    fc.record({ form: fc.constantFrom(...MENTIONS), counts: fc.constant(true) }),
    fc.record({ form: fc.constantFrom(...OTHER_USES), counts: fc.constant(false) }),
  );
  const stem = fc.constantFrom("bob", "Claude-Wren", "a.b_c", "7");
  await fc.assert(
    fc.property(fc.array(piece, { minLength: 1 }), stem, fc.constantFrom("\n", "\r\n"), (pieces, stem, newline) => {
      const alias = (at: number) => `${stem}${at}z`;
      const body = pieces.map(({ form }, at) => form.replace("X", alias(at))).join("\n\n").replaceAll("\n", newline);
      const found = mentionsIn(body);
      assert.deepEqual(pieces.map((_, at) => found.has(alias(at).toLowerCase())), pieces.map(({ counts }) => counts));
    }),
    { seed: 1, numRuns: 500 },
  );
});

// A step that was quadratic would take hours on these.
Deno.test("a mention is found after 1 MiB of anything", () => {
  const growing = Array.from({ length: 1400 }, (_, count) => "`".repeat(count + 1)).join(" ");
  const units = [
    "@a",
    "` ",
    " ",
    "1",
    "a ",
    "-",
    "://",
    "@aaaaaaaaaaaaaa\n",
    "@a-.-.-.-.-.-.-.-.-.-.-.-.-.-.-.-.-.-x ",
  ];
  for (const filler of [growing, ...units.map((unit) => unit.repeat(2 ** 20 / unit.length))]) {
    assert.ok(mentionsIn(`${filler} @bob`).has("bob"), filler.slice(0, 20));
  }
});
