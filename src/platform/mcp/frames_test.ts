import assert from "node:assert/strict";
import * as fc from "fast-check";
import { frames } from "./frames.ts";

const encode = (text: string) => new TextEncoder().encode(text);

Deno.test("messages come out whole in either framing, however the stream is cut", async () => {
  const message = fc.tuple(fc.string({ unit: "grapheme" }).map((text) => JSON.stringify({ text })), fc.boolean());
  await fc.assert(
    fc.asyncProperty(fc.array(message), fc.integer({ min: 1, max: 40 }), async (messages, size) => {
      const bytes = encode(
        messages.map(([json, isFramed]) =>
          isFramed ? `Content-Length: ${encode(json).length}\r\n\r\n${json}` : `${json}\n`
        ).join(""),
      );
      const chunks = Array.from(
        { length: Math.ceil(bytes.length / size) },
        (_, at) => bytes.slice(at * size, (at + 1) * size),
      );
      assert.deepEqual(await Array.fromAsync(frames(ReadableStream.from(chunks))), messages.map(([json]) => json));
    }),
    { seed: 4, numRuns: 300 },
  );
});

Deno.test("a message announced as over the limit is refused before it is read", async () => {
  await assert.rejects(
    Array.fromAsync(frames(ReadableStream.from([encode("Content-Length: 99999999\r\n\r\n")]))),
    /limit/,
  );
});
