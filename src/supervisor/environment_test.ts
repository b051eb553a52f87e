import assert from "node:assert/strict";
import * as fc from "fast-check";
import { CLIENTS } from "../clients/mod.ts";
import { withoutIdentity } from "./environment.ts";

// Every variable that some client looks at to recognise its shells.
const SIGNS = new Set<string>();
for (const client of CLIENTS) client.isShellOf((name) => void SIGNS.add(name));

Deno.test("no client takes a scrubbed environment for its own shell, and other variables stay", async () => {
  const value = fc.stringMatching(/^[a-z1-9]{1,8}$/);
  const signs = fc.dictionary(fc.constantFrom(...SIGNS), value),
    others = fc.dictionary(fc.stringMatching(/^MY_[A-Z]+$/), value);
  await fc.assert(
    fc.property(signs, others, (signs, others) => {
      const scrubbed = withoutIdentity({ ...signs, ...others }, CLIENTS);
      assert.deepEqual(CLIENTS.filter((client) => client.isShellOf((name) => scrubbed[name])), []);
      for (const name of Object.keys(others)) assert.equal(scrubbed[name], others[name]);
    }),
    { seed: 3 },
  );
});
