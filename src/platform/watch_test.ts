import assert from "node:assert/strict";
import { watchEvents } from "./watch.ts";

Deno.test("one doorbell is heard while it is written, replaced, removed and made again", async () => {
  const folder = Deno.makeTempDirSync(), only = `${folder}/bell`;
  const write = () => Deno.writeTextFileSync(only, "[]");
  const replace = () => (Deno.writeTextFileSync(`${only}.new`, "[]"), Deno.renameSync(`${only}.new`, only));
  const remove = () => Deno.removeSync(only);
  const makeAgain = () => (remove(), write());
  const removeFolder = () => Deno.removeSync(folder, { recursive: true });
  // No tick comes in time to cover for a watch that has gone deaf.
  const givenUp = new AbortController(), deadline = setTimeout(() => givenUp.abort(), 60_000);
  const { signal } = givenUp, isDoorbell = (path: string) => path.endsWith("/bell");
  const heard = watchEvents([folder], { only, isDoorbell, signal, tickMs: 600_000 });
  let next = heard.next();
  for (const change of [write, write, replace, write, makeAgain, write, remove, write, removeFolder, write, write]) {
    // Each change may ring more than once, so what is left of the last one is heard out first.
    while (await Promise.race([next, new Promise((resolve) => setTimeout(resolve, 50))])) next = heard.next();
    change();
    assert.equal((await next).value, "ring", change.name);
  }
  clearTimeout(deadline);
  await heard.return(undefined);
  removeFolder();
});

Deno.test("a watch that fails in silence, as in a Mac's sandbox, is made up for at the next tick", async () => {
  const folder = Deno.makeTempDirSync(), bell = `${folder}/bell`, { watchFs } = Deno;
  Deno.watchFs = () => ({ close() {}, [Symbol.asyncIterator]: () => ({ next: () => new Promise(() => {}) }) });
  Deno.writeTextFileSync(bell, "");
  for (const only of [bell, undefined]) {
    const heard = watchEvents([folder], { only, isDoorbell: (path) => path === bell, tickMs: 10 });
    const next = async () => (await heard.next()).value;
    assert.deepEqual([await next(), await next()], ["ring", "tick"]);
    Deno.writeTextFileSync(bell, " ", { append: true });
    assert.deepEqual([await next(), await next()], ["ring", "tick"]);
    await heard.return(undefined);
  }
  Deno.watchFs = watchFs;
  Deno.removeSync(folder, { recursive: true });
});
