import { requireSessionId } from "../../identity/caller.ts";
import { asOwner, inboxOwner } from "../../operations/mail/inbox_owner.ts";
import { UsageError } from "../../util/errors.ts";
import { resolve } from "../../util/paths.ts";
import { BROKER_ROOT_FLAG, command } from "../command.ts";

const group = command({
  summary: "For upstream's OpenCode plugin, until `c2c install opencode` replaces it",
  run() {
    throw new UsageError("A subcommand is missing. See `c2c oc-plugin --help`");
  },
});

const drain = command({
  summary: "Move the mail that should start a turn into the plugin's spool file",
  flags: {
    "spool-path": { value: "FILE", help: "The spool" },
    "session-id": { value: "ID", also: ["-s"], help: "Whose mail" },
    ...BROKER_ROOT_FLAG,
  },
  access: "setup",
  async run({ call: outer, flags, reply }) {
    if (!flags["spool-path"]) throw new UsageError("--spool-path is missing: name the plugin's spool file");
    const call = asOwner(outer, { sessionId: flags["session-id"] });
    const path = resolve(call.cwd, flags["spool-path"]);
    const peer = inboxOwner(call);
    const messages = peer
      ? (await import("../../operations/compat/opencode_spool.ts")).drainToSpool(call, { peer, path })
      : [];
    const result = { ok: true, session_id: requireSessionId(call), spool_path: path, count: messages.length, messages };
    reply(result, ({ count }) => `${count} in ${path}`);
  },
});

const discardState = command({
  summary: "Read the plugin's reports of its state, and keep none",
  run: () => Deno.stdin.readable.pipeTo(new WritableStream()),
});

export default {
  "oc-plugin": group,
  "oc-plugin drain-inbox-to-spool": drain,
  "oc-plugin stream-write-statefile": discardState,
  "oc-plugin stream-write-statefiles": discardState,
};
