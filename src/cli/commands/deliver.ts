import { paneWaker } from "../../delivery/pane/waker.ts";
import { runReceiver } from "../../delivery/receiver.ts";
import { Refusal } from "../../errors.ts";
import { requireCaller } from "../../identity/caller.ts";
import { hasReceiver } from "../../identity/liveness.ts";
import { asOwner } from "../../operations/inbox_owner.ts";
import { type Command, command } from "../command.ts";

const deliverWatch = watcher("Be a session's receiver, here in the foreground; its hooks normally start one", "any");
const wakeWatch = watcher("The same, waking it by typing one fixed line into its pane", "pane");

function watcher(summary: string, route: "any" | "pane"): Command {
  return command({
    summary,
    flags: {
      "session-id": { value: "ID", also: ["-s"], help: "This session, not the calling one" },
      alias: { value: "ALIAS", also: ["-a"], help: "This alias, not the calling session" },
    },
    access: "receiver",
    async run({ call, flags }) {
      const peer = requireCaller(asOwner(call, { sessionId: flags["session-id"], alias: flags.alias }));
      if (hasReceiver(call.store, peer)) return call.note(`${peer.alias} has a receiver already`);
      const client = call.client(peer.client);
      const [adapter, reader] = [await client?.hooks?.(), await client?.screen?.()];
      const native = route === "any" && adapter?.detachesReceiver ? await adapter.waker(call, peer) : undefined;
      const waker = native ?? (reader && paneWaker(call, peer, reader));
      if (waker) return await runReceiver(call.store, peer, waker);
      throw new Refusal(
        `Cannot wake ${peer.alias} from here: ` +
          (reader
            ? "run this with its pane's TMUX and TMUX_PANE, or HERDR_PANE_ID"
            : "c2c cannot read its client's screen"),
      );
    },
  });
}

export default {
  deliver: { ...deliverWatch, summary: "Run a session's receiver by hand" },
  "deliver wake-watch": wakeWatch,
  "deliver-watch": deliverWatch,
};
