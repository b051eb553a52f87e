import assert from "node:assert/strict";
import * as fc from "fast-check";
import { Backoff } from "../util/backoff.ts";
import { RelayError, retryAfterMs } from "./client.ts";
import { generateKeyPair, signerOf } from "./keys.ts";
import { PairingCode } from "./pairing_code.ts";
import { retryDelayMs } from "./retry.ts";
import { Sealer } from "./sealing.ts";
import { RateLimiter } from "./server/limiter.ts";
import { authorization, parseProof, proves } from "./signing.ts";

const SEEDED = { seed: 20261225, numRuns: 60 };

Deno.test("a packet opens only for its recipient, from its sender, and unchanged", async () => {
  const [ann, bob, eve] = await Promise.all([0, 1, 2].map(async () => Sealer.of(await generateKeyPair())));
  await fc.assert(
    fc.asyncProperty(fc.jsonValue(), fc.nat(), async (value, place) => {
      const sealed = await ann.seal(bob.own, value);
      assert.equal(await bob.open(ann.own, sealed), JSON.stringify(value));
      assert.equal(await eve.open(ann.own, sealed), undefined);
      assert.equal(await ann.open(bob.own, sealed), undefined);
      assert.equal(await bob.open(ann.own, await eve.seal(bob.own, value)), undefined);
      assert.equal(await bob.open(ann.own, sealed.slice(0, place % sealed.length)), undefined);
    }),
    SEEDED,
  );
});

Deno.test("a signature fits one request and no other", async () => {
  const signer = await signerOf(await generateKeyPair());
  const line = fc.stringMatching(/^[ -~]*$/);
  const request = fc.record({ method: fc.constantFrom("GET", "POST"), path: line, body: fc.string(), token: line });
  await fc.assert(
    fc.asyncProperty(request, request, async (signed, other) => {
      const proof = parseProof(await authorization(signer, signed))!;
      assert.ok(await proves(proof, signed));
      assert.ok(!await proves({ ...proof, ts: proof.ts + 1 }, signed));
      for (const field of ["method", "path", "body", "token"] as const) {
        assert.equal(await proves(proof, { ...signed, [field]: other[field] }), signed[field] === other[field]);
      }
    }),
    SEEDED,
  );
});

Deno.test("a card opens with its code as a person types it, in its own role only", async () => {
  const { publicKey: key } = await generateKeyPair();
  const card = { key, sealKey: key, hostId: "0123456789ab", name: "laptop" };
  await fc.assert(
    fc.asyncProperty(fc.stringMatching(/^[0-9A-HJKMNP-TV-Z]{20}$/), fc.string(), async (letters, noise) => {
      const code = await PairingCode.parse(letters), sealed = await code.seal("offer", card);
      const typed = await PairingCode.parse(` ${code.text.toLowerCase().replaceAll("0", "o").replaceAll("1", "l")}\n`);
      assert.deepEqual([typed.id, await typed.open("offer", sealed)], [code.id, card]);
      assert.equal(await code.open("answer", sealed), undefined);
      assert.equal(await code.open("offer", noise), undefined);
      assert.equal(await (await PairingCode.random()).open("offer", sealed), undefined);
    }),
    SEEDED,
  );
});

Deno.test("waits are jittered below a doubling ceiling, and never beat Retry-After", async () => {
  await fc.assert(
    fc.property(fc.array(fc.option(fc.nat(600), { nil: undefined }), { maxLength: 30 }), (asked) => {
      const backoff = new Backoff({ firstMs: 250, longestMs: 30_000 });
      for (const [failures, seconds] of asked.entries()) {
        const error = new RelayError("", { code: "", retryAfterMs: retryAfterMs(seconds?.toString() ?? null) });
        const beyond = retryDelayMs(backoff, error) - (seconds ?? 0) * 1000,
          ceiling = Math.min(250 * 2 ** failures, 30_000);
        assert.ok(beyond >= ceiling / 2 - 1 && beyond <= ceiling + 1);
      }
    }),
    SEEDED,
  );
  assert.ok(
    new Set(Array.from({ length: 20 }, () => retryDelayMs(new Backoff({ firstMs: 250, longestMs: 250 })))).size > 1,
  );
});

Deno.test("a caller gets its rate and one burst, and is let in after the wait that it was told", async () => {
  await fc.assert(
    fc.property(
      fc.integer({ min: 1, max: 50 }),
      fc.array(fc.nat(40), { minLength: 100, maxLength: 400 }),
      (rate, gaps) => {
        const limiter = new RateLimiter(rate);
        let nowMs = 1, admitted = 0;
        for (const gap of gaps) {
          try {
            limiter.admit("ann", { nowMs: nowMs += gap });
          } catch (error) {
            limiter.admit("ann", { nowMs: nowMs += error.detail.retryAfterSeconds * 1000 });
          }
          assert.ok(++admitted <= rate * (2 + nowMs / 1000) + 1);
        }
      },
    ),
    SEEDED,
  );
});
