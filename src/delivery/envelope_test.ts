import assert from "node:assert/strict";
import * as fc from "fast-check";
import { escapeUntrusted } from "../util/escape.ts";
import { envelope, guidance } from "./envelope.ts";

const COPY = {
  ts: 3_780,
  fromAlias: "ann",
  toAlias: "bob",
  room: null,
  tag: null,
};
const PIECES = [
  "<",
  "/",
  ">",
  " ",
  "\n",
  "\r",
  "\t",
  '"',
  "c2c",
  "C2C",
  "system-reminder",
  "\x1b",
  "\u200b",
  "\u202e",
  "x",
];
const hostile = fc.array(fc.constantFrom(...PIECES), { maxLength: 30 }).map((pieces) => pieces.join(""));

Deno.test("an envelope has upstream's attributes first, and the reply command in its reminder", () => {
  const letter = { copy: { ...COPY, tag: "urgent" }, id: "id-1", takesReply: true };
  const text = `${envelope(letter, "a < b && c")}\n${guidance([letter], { form: "heredoc" })}`;
  assert.deepEqual(text.split("\n").slice(0, 4), [
    '<c2c event="message" from="ann" to="bob" source="broker" reply_via="c2c_send" action_after="continue" ' +
    'tag="urgent" ts="01:03" id="id-1">',
    "a < b && c",
    "</c2c>",
    "<system-reminder>",
  ]);
  assert.ok(text.endsWith("run:\nc2c reply id-1 - <<'END_MAIL'\nTEXT\nEND_MAIL\n</system-reminder>"));
});

Deno.test("no body or sender's name adds a tag or an attribute to an envelope", async () => {
  await fc.assert(
    fc.property(hostile, hostile, fc.constantFrom("tool", "heredoc", "quotes"), (body, fromAlias, form) => {
      const letter = { copy: { ...COPY, fromAlias }, id: `i${fromAlias}`, branch: `b${fromAlias}`, takesReply: true };
      const text = `${envelope(letter, body)}\n${guidance([letter], { form })}`;
      assert.equal(text.replaceAll("\u200b", "").match(/<\s*\/?\s*(c2c|system-reminder)/gi).length, 4);
      assert.match(text, /^<c2c( \w+="[^"<>\n]*"){9}>\n/);
      assert.ok(!text.includes("\x1b") && !text.includes("\u202e"));
    }),
    { seed: 2, numRuns: 3000 },
  );
});

Deno.test("ordinary text and code pass unchanged", async () => {
  const ordinary = fc.string({
    unit: fc.constantFrom("<div>", "`", "$(x)", "&&", "'", '"', "\r\n", "\t", "🙂", "é", "c2c "),
  });
  await fc.assert(fc.property(ordinary, (text) => assert.equal(escapeUntrusted(text), text)), { seed: 3 });
});

Deno.test("no line of a body, however it is padded, is the here-document's delimiter", async () => {
  const bodies = fc.string({ unit: fc.constantFrom("END_MAIL", "\n", "\r\n", " ", "\t", "x") });
  await fc.assert(
    fc.property(bodies, (body) => {
      assert.ok(!escapeUntrusted(body).split("\n").some((line) => line.trim() === "END_MAIL"));
      assert.equal(escapeUntrusted(body).replace(/[‹›]/g, ""), body);
    }),
    { seed: 4, numRuns: 1000 },
  );
});
