import { namesIn, readText, removeFile, writeDurably } from "../platform/files.ts";
import { unlessMissing } from "../util/errors.ts";
import { waitUntil } from "../util/wait.ts";
import type { Instance } from "./instance.ts";

// Orders are files in the instance's folder, so that only its owner can give them, and nobody needs a pid to do so.

/** What a supervisor is asked to do. */
export interface Order {
  action: "stop" | "restart";
  /** Restart even in the middle of a turn. */
  force: boolean;
  /** The timeout for the client to say whether it is busy, and also the grace period for it to exit. */
  patienceMs: number;
}

/** What came of an order to restart. */
export type Answer = { type: "restarted"; pid: number } | { type: "busy" } | { type: "timeout" };

/** An order that a supervisor has taken. */
export interface TakenOrder extends Order {
  answer(answer: Answer): void;
}

const LOOK_AGAIN_MS = 2000;

/** Leaves an order, and gives its path. */
export function leaveOrder({ folder }: Instance, order: Order): string {
  const path = `${folder}/${crypto.randomUUID()}.order`;
  writeJson(path, order);
  return path;
}

/** Gives an order, and waits for the answer. There is none if the supervisor ends, or `timeoutMs` passes, first. */
export async function ask(instance: Instance, order: Order & { timeoutMs: number }): Promise<Answer | undefined> {
  const path = leaveOrder(instance, order), answerPath = `${path}.answer`;
  await waitUntil(() => readText(answerPath) !== undefined || !instance.isRunning, order);
  const text = readText(answerPath);
  [path, answerPath].forEach(removeFile);
  return text === undefined ? undefined : JSON.parse(text);
}

/** Throws away the orders, and their answers, that an earlier supervisor left. */
export function discardOrders({ folder }: Instance): void {
  for (const name of namesIn(folder)) if (name.includes(".order")) removeFile(`${folder}/${name}`);
}

/** The orders for a supervisor. */
export class Orders implements Disposable {
  readonly #folder: string;
  readonly #watcher?: Deno.FsWatcher;
  readonly #timer = setInterval(() => this.#changed.resolve(), LOOK_AGAIN_MS);
  #changed = Promise.withResolvers<void>();

  constructor({ folder }: Instance) {
    this.#folder = folder;
    try {
      this.#watch(this.#watcher = Deno.watchFs(folder, { recursive: false })).catch(() => {});
    } catch {
      // The system has no watches left, and the timer will do.
    }
  }

  /** Waits for the next order; `undefined` once `until` has settled. */
  async next(until: Promise<unknown>): Promise<TakenOrder | undefined> {
    let isOver = false;
    const stopWaiting = (): void => {
      isOver = true;
      this.#changed.resolve();
    };
    until.then(stopWaiting, stopWaiting);
    while (!isOver) {
      this.#changed = Promise.withResolvers();
      const order = this.#take();
      if (order) return order;
      await this.#changed.promise;
    }
  }

  #take(): TakenOrder | undefined {
    for (const name of namesIn(this.#folder).filter((name) => name.endsWith(".order"))) {
      const path = `${this.#folder}/${name}`, text = readText(path);
      // Deleting the file claims the order. The command that wrote it may be timing out and deleting it too.
      if (!text || !unlessMissing(() => (Deno.removeSync(path), true))) continue;
      return { ...JSON.parse(text), answer: (answer) => writeJson(`${path}.answer`, answer) };
    }
  }

  async #watch(watcher: Deno.FsWatcher): Promise<void> {
    for await (const { kind, paths } of watcher) {
      if (kind !== "access" && paths.some((path) => path.endsWith(".order"))) this.#changed.resolve();
    }
  }

  [Symbol.dispose](): void {
    clearInterval(this.#timer);
    this.#watcher?.close();
  }
}

function writeJson(path: string, value: Order | Answer): void {
  writeDurably(path, new TextEncoder().encode(JSON.stringify(value)));
}
