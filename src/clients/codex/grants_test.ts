import assert from "node:assert/strict";
import { splitPermissions } from "./grants.ts";

Deno.test("each spelling of a permission option becomes an override, wherever it stands among other options", () => {
  const readOnly = 'sandbox_mode="read-only"';
  const permissions = [
    ...[["-s", "read-only"], ["-sread-only"], ["-s=read-only"], ["--sandbox", "read-only"], ["--sandbox=read-only"]],
    ...[["-c", readOnly], [`-c${readOnly}`], [`--config=${readOnly}`]],
  ];
  const others = [[], ["--search"], ["-c", "model=big"], ["--config=a=b"], ["-m", "big"], ["a prompt\n-s"]];
  const tail = ["--", "-s", "--yolo"];
  for (const words of permissions) {
    for (const before of others) {
      for (const after of others) {
        assert.deepEqual(splitPermissions([...before, ...words, ...after, ...tail]), {
          overrides: ["-c", readOnly],
          rest: [...before, ...after, ...tail],
        });
      }
    }
  }
});
