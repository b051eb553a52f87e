import assert from "node:assert/strict";
import { ProcessTable } from "../platform/processes.ts";
import { startHelper } from "./helper.ts";

function helperRunning(script: string) {
  const folder = Deno.makeTempDirSync();
  const helper = startHelper(["sh", "-c", script], {
    cwd: folder,
    env: { PATH: "/usr/bin:/bin" },
    log: `${folder}/log`,
  });
  const dispose = () => helper.stop().then(() => Deno.removeSync(folder, { recursive: true }));
  return Object.assign(helper, { [Symbol.asyncDispose]: dispose });
}

Deno.test("stopping a helper ends what it has started, even if that ignores the request", async () => {
  await using helper = helperRunning(`(trap '' TERM; exec sleep 600) & echo "pids $$ $! ." >&2; wait`);
  const [, ...pids] = (await helper.waitFor(/pids (\d+) (\d+) \./, 60_000))!;

  await helper.stop();

  const table = new ProcessTable();
  assert.deepEqual(pids.map((pid) => table.get(Number(pid))), [undefined, undefined]);
});

Deno.test("waiting for a helper's output is over when the helper ends", async () => {
  await using helper = helperRunning("echo unknown option; exit 2");
  assert.equal(await helper.waitFor(/listening/, 3_600_000), undefined);
  assert.equal(helper.output(), "unknown option\n");
});
