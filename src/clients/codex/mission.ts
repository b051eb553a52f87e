import { AbsolutePath, MESSAGE_IS_DATA, type MissionAdapter, requireRealFolder } from "../../mission/adapter.ts";
import { Uuid } from "../../mission/protocol.ts";
import type { Env } from "../../platform/env.ts";
import { programsOnPath } from "../../platform/programs.ts";
import { UserError } from "../../util/errors.ts";
import { MissionThread } from "./mission_thread.ts";

/** Codex, in a thread of its own that a private app-server loads. No open conversation is touched. */
export const adapter: MissionAdapter<{ thread_id: string; cwd: string }> = {
  kind: "codex",
  fields: { thread_id: Uuid, cwd: AbsolutePath },
  command: "watch",

  check({ cwd }, env) {
    requireRealFolder(cwd);
    programIn(env);
  },

  async open({ thread_id, cwd }, host) {
    const thread = await MissionThread.open(programIn(host.env), { ...host, cwd, threadId: thread_id });
    return {
      async deliver(delivery) {
        const { event_id, delivery_id } = delivery;
        const turn = await thread.acknowledge(
          `A mission message has arrived, as JSON on the last line. ${MESSAGE_IS_DATA} Use no tool. ` +
            `Read it, then answer with only its event_id and delivery_id.\n${JSON.stringify(delivery)}`,
          { event_id, delivery_id },
        );
        return { state: "processed", evidence: { kind: "codex_structured_ack", thread_id, ...turn } };
      },
      [Symbol.asyncDispose]: () => thread[Symbol.asyncDispose](),
    };
  },

  async prepare({ cwd, name }, environment) {
    requireRealFolder(cwd);
    await using thread = await MissionThread.open(programIn(environment.env), { ...environment, cwd });
    await thread.rename(name);
    // Only a thread that has had a turn is sure to be saved.
    const answer = { readiness_id: crypto.randomUUID() };
    const { turn_id } = await thread.acknowledge(
      `This thread will receive mission messages. Use no tool. Answer with only this:\n${JSON.stringify(answer)}`,
      answer,
    );
    return { thread_id: thread.id, cwd, initialization_turn_id: turn_id };
  },
};

function programIn(env: Env): string {
  const [program] = programsOnPath("codex", env);
  if (!program) throw new UserError("Cannot find codex: put it on the PATH");
  return program;
}
