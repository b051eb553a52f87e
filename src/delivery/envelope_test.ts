import assert from "node:assert/strict";
import * as fc from "fast-check";
import { envelope } from "./envelope.ts";
import { inert } from "./escape.ts";

const COPY = {
  messageId: "id-1",
  ts: 3_780,
  fromAlias: "ann",
  toAlias: "bob",
  room: null,
  tag: null,
  replyTo: null,
  attempts: 0,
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
  const text = envelope({ copy: { ...COPY, tag: "urgent" }, body: "a < b && c", replyCommand: ["c2c", "send", "ann"] });
  assert.deepEqual(text.split("\n").slice(0, 4), [
    '<c2c event="message" from="ann" to="bob" source="broker" reply_via="c2c_send" action_after="continue" ' +
    'tag="urgent" ts="01:03" id="id-1">',
    "a < b && c",
    "</c2c>",
    "<system-reminder>",
  ]);
  assert.match(text, /c2c send ann "\.\.\."/);
});

Deno.test("no body or sender's name adds a tag or an attribute to an envelope", async () => {
  await fc.assert(
    fc.property(hostile, hostile, (body, fromAlias) => {
      const text = envelope({ copy: { ...COPY, fromAlias }, body, replyCommand: ["c2c", "send", fromAlias] });
      assert.equal(text.replaceAll("\u200b", "").match(/<\s*\/?\s*(c2c|system-reminder)/gi).length, 4);
      assert.match(text, /^<c2c( \w+="[^"<>\n]*"){8}>\n/);
      assert.ok(!text.includes("\x1b") && !text.includes("\u202e"));
    }),
    { seed: 2, numRuns: 3000 },
  );
});

Deno.test("ordinary text and code pass unchanged", async () => {
  const ordinary = fc.string({
    unit: fc.constantFrom("<div>", "`", "$(x)", "&&", "'", '"', "\r\n", "\t", "🙂", "é", "c2c "),
  });
  await fc.assert(fc.property(ordinary, (text) => assert.equal(inert(text), text)), { seed: 3 });
});
