import * as v from "../../util/schema.ts";
import { flag, text } from "../fields.ts";
import { send } from "../mail/send.ts";
import { operation, perform } from "../operation.ts";
import { configSet } from "../peers/guards.ts";
import { list } from "../peers/peers.ts";

// Tools under the names by which prompts written for Repowire and agent-bridge know them.

/** `send`, as Repowire calls it. */
export const notifyPeer = operation({
  name: "notify_peer",
  description: "The same as send: tell an agent something, with no answer owed.",
  tool: "preApproved",
  input: v.object({
    peer_name: text("The recipient's alias"),
    message: text("The message"),
    note: flag("Do not wake it"),
  }),
  run: (call, { peer_name, message, note }) => perform(call, send, { to_alias: peer_name, content: message, note }),
});

/** `list`, as agent-bridge calls it. */
export const peers = operation({ ...list, name: "peers", description: "The same as list." });

/** One setting, as agent-bridge's tool. */
export const autoWake = operation({
  name: "auto_wake",
  description: "Wake for every message, or again only for those addressed to you. Use it only when your user asks.",
  tool: "needsApproval",
  input: v.object({ enabled: v.pipe(v.boolean(), v.description("Whether to wake for everything")) }),
  run: (call, { enabled }) => perform(call, configSet, { key: "autoWake", value: `${enabled}` }),
});
