import assert from "node:assert/strict";
import { join } from "node:path";
import { PROJECT } from "../../scripts/run.ts";

Deno.test("the glibc that the manual asks for is the newest that the runtime names", {
  ignore: Deno.build.target !== "x86_64-unknown-linux-gnu",
}, () => {
  // A bundle ships the Deno that built it. The versions that it needs are in its table of dynamic strings.
  const runtime = new TextDecoder("latin1").decode(Deno.readFileSync(Deno.execPath()));
  const needed = Math.max(...runtime.matchAll(/\0GLIBC_2\.(\d+)(?=[.\0])/g).map(([, minor]) => Number(minor)));
  const stated = /needs glibc 2\.(\d+) or newer/.exec(Deno.readTextFileSync(join(PROJECT, "docs/guides/install.md")));
  assert.equal(Number(stated?.[1]), needed);
});
