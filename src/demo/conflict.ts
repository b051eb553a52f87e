// The demo's second act.
import type { Env } from "../platform/env.ts";
import { spawnGit } from "../platform/git.ts";
import { problemsIn, watcherReport } from "../repository/watcher/report.ts";
import { allBrokers } from "../store/overview.ts";
import { now, Store } from "../store/store.ts";
import { hasWatcher } from "../store/watchers.ts";
import { UserError } from "../util/errors.ts";
import { sleep, waitUntil } from "../util/wait.ts";
import { type DemoStep, type Place, Steps, throwawayHome, TIMEOUT_MS } from "./stage.ts";
import { type Batch, DemoWorker } from "./worker.ts";

const WAIT_MS = TIMEOUT_MS / 2;
const TAKE_EVERY_MS = 50;
const FILE = "price.js";
const LINE = "return price * count;";
const SOURCE = `export function total(price, count) {\n  ${LINE}\n}\n`;
const PARTS = [
  { alias: "ann", branch: "add-tax", line: "return price * count * (1 + TAX);" },
  { alias: "bob", branch: "round-prices", line: "return Math.round(price * count);" },
];

/** Has two peers edit one function in two worktrees, and tells each step until the watcher has told them both. */
export async function runConflictDemo(env: Env, tell: (line: string) => void): Promise<DemoStep[]> {
  await using cleanup = new AsyncDisposableStack();
  const home = withoutUsersHome(throwawayHome(env, cleanup));
  await makeRepository(home);
  const store = cleanup.use(new Store(`${home.cwd}/c2c`, { warn: console.error }));
  const isWatched = (): boolean => allBrokers(store).some(({ id }) => hasWatcher(store, id));
  // The watcher is no child of this process. It ends by itself once its agents have.
  cleanup.defer(async () => void await waitUntil(() => !isWatched(), { timeoutMs: WAIT_MS }));
  tell("Now they work in two worktrees of a throwaway repository");
  const workers: DemoWorker[] = [];
  for (const { alias, branch } of PARTS) {
    const worker = cleanup.use(new DemoWorker(alias, { ...home, cwd: `${home.cwd}/${branch}` }));
    await worker.ask("start", { session_id: `demo-${alias}`, alias });
    // Until it is there, each further request would start another, which could come too late to be waited for.
    if (!await waitUntil(isWatched, { timeoutMs: WAIT_MS })) throw failure("no watcher started");
    await worker.ask("turn", { origin: "person" });
    workers.push(worker);
    tell(`  ${alias} begins a turn on the branch ${branch}`);
  }
  tell("");

  const steps = new Steps(tell), [ann, bob] = workers as [DemoWorker, DemoWorker];
  const edit = ({ alias, place }: DemoWorker): void => {
    const { line } = PARTS.find((part) => part.alias === alias)!;
    // The watcher may look at any moment, and would take a file that is half written for the edit.
    Deno.writeTextFileSync(`${home.cwd}/draft`, SOURCE.replace(LINE, line));
    Deno.renameSync(`${home.cwd}/draft`, `${place.cwd}/${FILE}`);
    steps.add(now(), `${alias} edits total() in ${FILE}, and commits nothing: ${line}`);
  };
  edit(ann);
  await ann.ask("take");
  edit(bob);
  const notice = await noticeFor(bob, store);
  steps.add(now(), "bob is told of the conflict, in the same turn");
  await noticeFor(ann, store);
  steps.add(now(), "ann is told too, after her next tool call");
  tell(`\nWhat bob was told:\n${notice.replace(/^/gm, "  ")}`);
  return steps.all;
}

/** Keeps git from the user's settings, and the watcher's scratch folder out of the user's home. */
function withoutUsersHome({ cwd, env: { HOME, ...env } }: Place): Place {
  // Run from source, Deno must still find its packages.
  const cache = HOME && { XDG_CACHE_HOME: `${HOME}/${Deno.build.os === "darwin" ? "Library/Caches" : ".cache"}` };
  return { cwd, env: { ...cache, ...env, TMPDIR: `${cwd}/c2c`, GIT_CONFIG_NOSYSTEM: "1" } };
}

async function makeRepository({ cwd, env }: Place): Promise<void> {
  const root = `${cwd}/shop`;
  const git = async (...args: string[]): Promise<void> => {
    const identity = ["-c", "user.name=c2c demo", "-c", "user.email=demo@example.com", "-c", "maintenance.auto=false"];
    const { code, stderr } = await spawnGit(root, { args: [...identity, ...args], env });
    if (code !== 0) throw new UserError(`The demo stopped, since \`git ${args[0]}\` failed: ${stderr.trim()}`);
  };
  Deno.mkdirSync(root);
  Deno.writeTextFileSync(`${root}/${FILE}`, SOURCE);
  await git("init", "--template=", "--initial-branch=main");
  await git("add", FILE);
  await git("commit", "--message=Start");
  for (const { branch } of PARTS) await git("worktree", "add", `${cwd}/${branch}`);
}

/** Takes a worker's mail, as after each of its tool calls, until there is some. */
async function noticeFor(worker: DemoWorker, store: Store): Promise<string> {
  for (const deadline = performance.now() + WAIT_MS; performance.now() < deadline; await sleep(TAKE_EVERY_MS)) {
    const { ids, display } = await worker.ask<Batch>("take");
    if (ids.length > 0) return await worker.ask("settle", { ids }).then(() => display);
    const [problem] = allBrokers(store).flatMap(({ id }) => watcherReport(store, id) ?? []).flatMap(problemsIn);
    if (problem) throw new UserError(`The demo stopped, since its watcher failed: ${problem}`);
  }
  throw failure(`${worker.alias} was not told of the conflict`);
}

function failure(cause: string): UserError {
  return new UserError(`The demo stopped, since ${cause}: run \`c2c conflicts\` in a repository to see why`);
}
