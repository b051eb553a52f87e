import assert from "node:assert/strict";
import * as fc from "fast-check";
import { isHosted } from "./repository.ts";

const SEEDED = { seed: 1, numRuns: 300 };
const user = fc.constantFrom("", "git@", "first.last@");
const path = fc.stringMatching(/^[\w.-][\w.:@/-]{0,20}$/).filter((text) => !text.includes("://"));

function remotesOn(host: fc.Arbitrary<string>) {
  const scheme = fc.constantFrom("ssh", "https", "git", "git+ssh"), port = fc.constantFrom("", ":2222");
  return fc.oneof(
    fc.tuple(scheme, user, host, port, path).map(([s, u, h, p, rest]) => `${s}://${u}${h}${p}/${rest}`),
    fc.tuple(user, host, path).map(([u, h, rest]) => `${u}${h}:${rest}`),
  );
}

Deno.test("a remote on a server is hosted, however it is spelt", async () => {
  await fc.assert(
    fc.property(remotesOn(fc.oneof(fc.domain(), fc.constantFrom("work", "[2001:db8::1]"))), isHosted),
    SEEDED,
  );
});

Deno.test("a remote on loopback or at a path is not", async () => {
  const loopback = remotesOn(fc.constantFrom("localhost", "LOCALHOST", "127.0.0.1", "[::1]"));
  const local = fc.tuple(fc.constantFrom("/", "./", "../", "~/", "file:///", "file://host/"), path);
  const remotes = fc.oneof(loopback, local.map((parts) => parts.join("")), fc.constantFrom("app", "", "."));
  await fc.assert(fc.property(remotes, (remote) => assert.equal(isHosted(remote), false)), SEEDED);
});
