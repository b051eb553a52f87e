import assert from "node:assert/strict";
import * as fc from "fast-check";
import { DEFAULT_SETTINGS } from "../../store/settings.ts";
import { decide, isDue } from "./policy.ts";

const DIRECT = { topic: null, deferred: 0, hop: 0, reach: "repo", addressed: 1, previewed: 0, free: false } as const;
const USUAL = { ...DEFAULT_SETTINGS, alias: "bob", doNotDisturb: false, wakesSpent: 0 };
const SOONEST_FIRST = ["wake", "along", "later", "hold"];

Deno.test("each rule of the wake policy gives its verdict", () => {
  const cases = [
    [{}, {}, "wake"],
    [{ topic: "status ann" }, { autoWake: true }, "hold"],
    [{ awaited: true }, { doNotDisturb: true }, "hold"],
    [{ deferred: 1 }, { paused: "repository" }, "hold"],
    [{ deferred: 1 }, { autoWake: true }, "later"],
    [{ reach: "unpaired" }, {}, "later"],
    [{ reach: "paired" }, {}, "wake"],
    [{ reach: "host" }, { wakeFrom: "repo" }, "later"],
    [{ hop: 5 }, {}, "wake"],
    [{ hop: 6, awaited: true }, {}, "later"],
    [{}, { wakesSpent: 49 }, "wake"],
    [{}, { wakesSpent: 50 }, "later"],
    [{ free: true }, { wakesSpent: 50 }, "wake"],
    [{}, { wakesSpent: 9999, wakeBudget: 0 }, "wake"],
    [{ addressed: 0, awaited: true }, { wakeOnDirect: false }, "wake"],
    [{ addressed: 0 }, { autoWake: true }, "wake"],
    [{ addressed: 0 }, {}, "along"],
    [{}, { wakeOnDirect: false }, "along"],
  ];
  for (const [message, recipient, verdict] of cases) {
    assert.equal(
      decide({ ...DIRECT, ...message }, { ...USUAL, ...recipient }).verdict,
      verdict,
      JSON.stringify([message, recipient]),
    );
  }
});

Deno.test("no restraint ever makes mail come sooner, and a poll gets it all", async () => {
  const bit = fc.constantFrom(0, 1);
  const reach = fc.constantFrom("repo", "host", "paired");
  const messages = fc.record({
    topic: fc.constantFrom(null, null, null, "status"),
    deferred: bit,
    addressed: bit,
    hop: fc.nat(8),
    reach,
    free: fc.boolean(),
    awaited: fc.boolean(),
  });
  const recipients = fc.record({
    autoWake: fc.boolean(),
    wakeOnDirect: fc.boolean(),
    wakeFrom: reach,
    maxHops: fc.nat(8),
    wakeBudget: fc.nat(3),
    wakesSpent: fc.nat(3),
  });
  const restraints = fc.constantFrom(
    [{ deferred: 1 }, {}],
    [{ hop: 9 }, {}],
    [{ reach: "unpaired" }, {}],
    [{ addressed: 0 }, {}],
    [{}, { doNotDisturb: true }],
    [{}, { paused: "repository" }],
    [{}, { wakesSpent: 4 }],
    [{}, { wakeFrom: "repo" }],
    [{}, { autoWake: false }],
  );
  await fc.assert(
    fc.property(messages, recipients, restraints, (message, recipient, [onMessage, onRecipient]) => {
      const before = decide(message, recipient);
      const after = decide({ ...message, ...onMessage }, { ...recipient, ...onRecipient });
      assert.ok(SOONEST_FIRST.indexOf(after.verdict) >= SOONEST_FIRST.indexOf(before.verdict));
      assert.ok(isDue(after.verdict, "poll") && after.reason.length > 0);
    }),
    { seed: 1, numRuns: 2000 },
  );
});
