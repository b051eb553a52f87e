import assert from "node:assert/strict";
import * as fc from "fast-check";
import { noticeCommand } from "./desktop_notice.ts";

Deno.test("a notice's words are the last two arguments, and change nothing before them", async () => {
  await fc.assert(
    fc.property(fc.string({ unit: "binary" }), fc.constantFrom("linux", "darwin"), (text, os) => {
      const fixed = noticeCommand({ title: "", text: "" }, os).slice(0, -2);
      const command = noticeCommand({ title: text, text }, os);
      assert.deepEqual(command.slice(0, -2), fixed);
      assert.equal(fixed.at(-1), "--");
      assert.ok(!command.join("").includes("\0"));
    }),
    { seed: 1 },
  );
});

Deno.test("a Linux desktop is given no markup and no escape", () => {
  const body = noticeCommand({ title: "", text: '<a href="x">&\\074' }, "linux").at(-1);
  assert.equal(body, '&lt;a href="x"&gt;&amp;\\\\074');
});
