import assert from "node:assert/strict";
import { CLIENTS } from "../../clients/mod.ts";
import { outcomeOf, OutputReader } from "./output.ts";

function randomBelow(seed: number) {
  return (limit: number) => (seed = seed * 48271 % 0x7fffffff) % limit;
}

Deno.test("OutputReader gives the same entries wherever the writes were cut", () => {
  const random = randomBelow(7), folder = Deno.makeTempDirSync();
  const lines = ["é€😀", "", '{"c2c":{"type":"text","text":"ü"}}', "{not JSON", "the end"];
  const bytes = new TextEncoder().encode(lines.join("\n"));
  for (let round = 0; round < 50; round++) {
    const reader = new OutputReader(folder, {}), texts: unknown[] = [];
    for (let size = 0; size < bytes.length;) {
      size += 1 + random(9);
      Deno.writeFileSync(`${folder}/output`, bytes.subarray(0, size));
      for (const entry of reader.read({ hasEnded: size >= bytes.length })) texts.push("text" in entry && entry.text);
    }
    assert.deepEqual(texts, lines.with(2, "ü"));
  }
  Deno.removeSync(folder, { recursive: true });
});

Deno.test("an error stands unless an answer follows it, and text before a tool call is no answer", () => {
  const text = { type: "text", text: "Hello" } as const, error = { type: "error", message: "429" } as const;
  assert.equal(outcomeOf([text, error]).error, "429");
  assert.equal(outcomeOf([error, text]).error, undefined);
  const outcome = outcomeOf([text, { type: "tool", id: "1", label: "rm" }, { type: "refused", id: "1" }]);
  assert.deepEqual(outcome, { ...outcome, answer: "", lastWords: "Hello", refused: ["rm"], endsInRefusal: true });
  assert.equal(outcomeOf([{ type: "conversation", id: "--yolo" }]).conversationId, undefined);
});

Deno.test("whatever shape a client's line has, its events hold only text", async () => {
  const random = randomBelow(11), pick = <Item>(items: Item[]) => items[random(items.length)]!;
  const keys = "type subtype message content item part error errors role result sessionUpdate text id".split(" ");
  const words = "system assistant user result text tool_use error message message_end turn.failed tool_call".split(" ");
  const row = (depth: number) => Object.fromEntries(keys.filter(() => random(3) > 0).map((key) => [key, value(depth)]));
  const value = (depth: number): unknown =>
    depth > 0 && random(3) === 0 ? pick([row(depth - 1), [value(depth - 1)]]) : pick([null, 1, true, ...words]);
  for (const { headless } of CLIENTS) {
    const adapter = await headless?.();
    for (const event of Array.from({ length: 500 }, () => adapter?.translate?.(row(2)) ?? []).flat()) {
      assert.ok(Object.entries(event).every(([key, field]) => key === "isPart" || typeof field === "string"));
    }
  }
});
