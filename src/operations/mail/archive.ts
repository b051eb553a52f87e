import { removeJobFiles, worktreeOfJob } from "../../coordination/job_files.ts";
import { forgetApprovals } from "../../delivery/approvals.ts";
import { messagesSince, postsSince } from "../../store/archive.ts";
import { askOf } from "../../store/asks.ts";
import { bodyOf } from "../../store/bodies.ts";
import { brokerById, rootsOf } from "../../store/brokers.ts";
import { deleteTurnsBefore } from "../../store/captured_turns.ts";
import { purgeOriginals } from "../../store/compat/originals.ts";
import { forgetSettledEphemerals } from "../../store/ephemeral.ts";
import { stateOf } from "../../store/inbox.ts";
import type { Job } from "../../store/jobs.ts";
import { copiesOf, type Message } from "../../store/messages.ts";
import { allBrokers } from "../../store/overview.ts";
import { forgetPreparedAnswers } from "../../store/prepared_answers.ts";
import { forgetProofs } from "../../store/proofs.ts";
import * as purging from "../../store/purge.ts";
import { emptyStoreLog, scrubStore } from "../../store/purged.ts";
import { emptyIndex } from "../../store/search_index.ts";
import { now, type Store } from "../../store/store.ts";
import { messageOf, UserError } from "../../util/errors.ts";
import * as v from "../../util/schema.ts";
import { flag, optionalTime, present } from "../fields.ts";
import { operation } from "../operation.ts";

/** Everything that is stored of mail, a record at a time. */
export const exportAll = operation({
  name: "export",
  description: "Every message of every repository, then every room's history.",
  input: v.object({ since: optionalTime("Only from this time on, in seconds since the epoch") }),
  *run({ store }, { since = 0 }): Generator<object> {
    for (const message of messagesSince(store, since)) yield recordOf(store, message);
    for (const { room, brokerId, ts, fromAlias, body } of postsSince(store, since)) {
      const broker_root = brokerById(store, brokerId).root;
      yield { record: "room_post", room, broker_root, ts, from_alias: fromAlias, content: body };
    }
  },
});

/** Removes what is old and done with. */
export const purge = operation({
  name: "purge",
  description: "Remove old mail that has been read, old room history, and the files of old jobs.",
  input: v.object({ older_than_sec: v.pipe(v.number(), v.minValue(0)), dry_run: flag("Only count") }),
  async run({ store }, { older_than_sec, dry_run }) {
    const options = { before: now() - older_than_sec, dryRun: dry_run }, { before } = options;
    const unfinished: string[] = [];
    /** Runs a step and records its failure, so that the other steps still run. */
    const attempt = async <Result>(what: string, step: () => Result): Promise<Awaited<Result> | undefined> => {
      try {
        return dry_run ? undefined : await step();
      } catch (error) {
        unfinished.push(`${what}: ${messageOf(error)}`);
      }
    };
    // Upstream's files come first, so that mail whose import a crash cut short is stored, and purged like any other.
    for (const root of allBrokers(store).flatMap(({ id }) => rootsOf(store, id))) {
      await attempt(`the OCaml c2c's files in "${root}"`, () => purgeOriginals(store, root, before));
    }
    const old = purging.countMessagesBefore(store, before);
    const settled = purging.settledJobs(store, before);
    // A job whose worktree is still there left work in it, and stays whole.
    const kept = settled.filter((job) => worktreeOfJob(store, job));
    const kept_worktrees = kept.map((job) => worktreeOfJob(store, job)!);
    for (const job of new Set(settled).difference(new Set(kept))) {
      const isRemoved = await attempt(`the files of ${job.id}`, () => removeJob(store, job));
      if (!isRemoved && !dry_run) kept.push(job);
    }
    const messages = await purging.purgeMessages(store, { ...options, keptJobs: kept });
    const room_posts = await purging.purgePosts(store, options);
    await attempt("task lines", () => purging.clearEndedTasks(store, before));
    await attempt("requests for approval", () => forgetApprovals(store, before));
    await attempt("ephemeral files", () => forgetSettledEphemerals(store));
    await attempt("the answers prepared for hooks", () => forgetPreparedAnswers(store, before));
    await attempt("the proofs of your own mail", () => forgetProofs(store, before));
    await attempt("the search index", () => emptyIndex(store));
    await attempt("the captured turns", () => deleteTurnsBefore(store, before));
    await attempt("the store's unused space", () => scrubStore(store));
    await attempt("the store's log", () => emptyStoreLog(store));

    const jobs = settled.length - kept.length;
    const result = { dry_run, before, messages, room_posts, kept_messages: old - messages, jobs, kept_worktrees };
    if (unfinished.length === 0) return result;
    throw new UserError(
      ["The purge is not finished: removed text may remain in these places until you run it again", ...unfinished]
        .join("\n- "),
      { json: { ...result, unfinished } },
    );
  },
});

function removeJob(store: Store, job: Job): true {
  removeJobFiles(store, job);
  purging.forgetJob(store, job);
  return true;
}

function recordOf(store: Store, message: Message): object {
  const ask = message.intent === "ask" ? askOf(store, message) : undefined;
  return {
    record: "message",
    message_id: message.messageId,
    ts: message.ts,
    kind: message.kind,
    from_alias: message.fromAlias,
    content: message.ephemeral ? null : bodyOf(store, message.messageRow) ?? null,
    ...present({
      room: message.room,
      tag: message.tag,
      intent: message.intent,
      in_reply_to: message.replyTo,
      conversation_id: message.conversationId,
      ask_state: ask && (ask.outcome ?? "open"),
    }),
    copies: copiesOf(store, message).map((copy) => ({
      to: copy.toAlias,
      broker_root: brokerById(store, copy.brokerId).root,
      state: stateOf(copy),
      ...present({ handed_at: copy.handedAt, seen_at: copy.seenAt, answered_at: copy.answeredAt }),
    })),
  };
}
