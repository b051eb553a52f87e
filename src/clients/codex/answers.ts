import type { Client } from "../../delivery/client.ts";
import { addingContext } from "../../delivery/hook_output.ts";
import type { BatchLimits } from "../../delivery/turn/handover.ts";
import type { PreparedHook } from "../../delivery/turn/prepared.ts";
import { viewpointOf } from "../../delivery/viewpoint.ts";
import { Context } from "../../identity/context.ts";
import type { TextForm } from "../../util/text_form.ts";
import { stateOf } from "./state.ts";
import { sandboxCanWrite } from "./transcript.ts";

/** Above this many bytes, Codex cuts out the middle of a hook's text. */
export const OUTPUT_LIMIT = 10_000;

/** A command with a here-document runs in the sandbox, where a read-only session cannot reach the store. */
export function textFormFor({ roots }: Context, transcript: string | undefined): TextForm {
  return sandboxCanWrite(transcript, roots.storeFolder) ? "heredoc" : "quotes";
}

/** Codex's prompt hook, for a receiver to prepare its answer. */
export function preparedHook(context: Context<Client>): PreparedHook {
  return {
    turnIdKey: "turn_id",
    limits(peer): BatchLimits | undefined {
      const { transcript, pausedAt } = stateOf(peer);
      // Only the hook can learn the thread's transcript, or note that its queue is no longer paused.
      if (!transcript || pausedAt !== undefined) return undefined;
      const viewpoint = viewpointOf(context, { client: context.client("codex"), sessionId: peer.nativeId! });
      return { limit: OUTPUT_LIMIT, countsBytes: true, form: textFormFor(context, transcript), viewpoint };
    },
    output: (answer) => addingContext("UserPromptSubmit", answer),
  };
}
