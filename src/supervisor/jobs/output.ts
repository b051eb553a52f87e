// A job's output: what its client has printed in all of its runs, with c2c's own entries between.
import { isRow, parseOrNull } from "../../platform/rows.ts";
import { unlessMissing } from "../../util/errors.ts";
import type { HeadlessAdapter, JobEvent } from "./headless.ts";

/** An event, a prompt that c2c gave, or a line that was not structured. */
export type OutputEntry = JobEvent | { type: "prompt"; text: string } | { type: "plain"; text: string };

/** What a stretch of output comes to. */
export interface Outcome {
  conversationId?: string;
  /** What the model said last, with no tool call after it. */
  answer: string;
  /** The last thing that it said at all. */
  lastWords: string;
  /** A failure that no answer has followed. */
  error?: string;
  /** The tool calls that were not allowed. */
  refused: string[];
  /** The model has done nothing since the last of those. */
  endsInRefusal: boolean;
}

const CHUNK_BYTES = 256 * 1024;
// Above the limit of a result, so that one which is cut is known to be.
const MAX_PLAIN_CHARACTERS = 2 * 1024 * 1024;

/** Adds entries of c2c's own to a job's output. */
export function appendEntries(folder: string, entries: readonly OutputEntry[]): void {
  const text = entries.map((c2c) => `\n${JSON.stringify({ c2c })}\n`).join("");
  Deno.writeTextFileSync(`${folder}/output`, text, { append: true, mode: 0o600 });
}

/** Reads a job's output as it grows. */
export class OutputReader {
  readonly #path: string;
  readonly #adapter: HeadlessAdapter | undefined;
  readonly #decoder = new TextDecoder();
  #position: number;
  #partial = "";

  constructor(folder: string, { adapter, offset = 0 }: { adapter?: HeadlessAdapter; offset?: number }) {
    this.#path = `${folder}/output`;
    this.#adapter = adapter;
    this.#position = offset;
  }

  /** The entries that have come since the last call. Once the client `hasEnded`, an unfinished line counts too. */
  *read({ hasEnded }: { hasEnded: boolean }): Generator<OutputEntry> {
    using file = unlessMissing(() => Deno.openSync(this.#path));
    file?.seekSync(this.#position, Deno.SeekMode.Start);
    const chunk = new Uint8Array(CHUNK_BYTES);
    for (let size; (size = file?.readSync(chunk));) {
      this.#position += size;
      const [first, ...rest] = this.#decoder.decode(chunk.subarray(0, size), { stream: true }).split("\n");
      this.#partial += first;
      for (const next of rest) {
        yield* this.#entriesOf(this.#partial);
        this.#partial = next;
      }
    }
    if (hasEnded && this.#partial) yield* this.#entriesOf(this.#partial);
  }

  #entriesOf(line: string): OutputEntry[] {
    const row = line.startsWith("{") ? parseOrNull(line) : undefined;
    if (isRow(row) && isRow(row.c2c)) return [row.c2c as OutputEntry];
    return isRow(row) && this.#adapter?.translate ? this.#adapter.translate(row) : [{ type: "plain", text: line }];
  }
}

/** Sums entries up. Plain lines are the answer only of a client whose output has no structured text. */
export function outcomeOf(entries: Iterable<OutputEntry>): Outcome {
  const outcome: Outcome = { answer: "", lastWords: "", refused: [], endsInRefusal: false };
  const labels = new Map<string, string>(), refused = new Map<string, string>();
  let plain = "";
  for (const entry of entries) {
    switch (entry.type) {
      case "conversation":
        // The id becomes an argument of the client's.
        if (/^\w[\w.:-]*$/.test(entry.id)) outcome.conversationId = entry.id;
        break;
      case "text": {
        if (entry.text === "") break;
        const answer = entry.isPart ? outcome.answer + entry.text : entry.text;
        Object.assign(outcome, { answer, lastWords: answer, error: undefined, endsInRefusal: false });
        break;
      }
      case "tool":
        labels.set(entry.id, entry.label);
        outcome.answer = "";
        break;
      case "refused":
        refused.set(entry.id, entry.label ?? labels.get(entry.id) ?? "a tool call");
        outcome.endsInRefusal = outcome.answer === "";
        break;
      case "error":
        outcome.error = entry.message || "The client gave no reason";
        break;
      case "prompt":
        Object.assign(outcome, { answer: "", error: undefined, endsInRefusal: false });
        break;
      case "plain":
        plain += `${entry.text}\n`;
        if (plain.length > 2 * MAX_PLAIN_CHARACTERS) plain = plain.slice(-MAX_PLAIN_CHARACTERS);
    }
  }
  if (outcome.lastWords === "") outcome.answer = outcome.lastWords = plain.trim();
  return { ...outcome, refused: [...refused.values()] };
}
