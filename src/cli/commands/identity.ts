import { asOwner } from "../../operations/mail/inbox_owner.ts";
import { perform } from "../../operations/operation.ts";
import * as operations from "../../operations/peers/identity.ts";
import { UserError } from "../../util/errors.ts";
import { BROKER_ROOT_FLAG, command } from "../command.ts";

const SESSION_FLAG = {
  "session-id": { value: "ID", also: ["-s"], help: "This session, not the calling one" },
} as const;

const whoami = command({
  summary: "Show your alias and session id",
  flags: { keys: { help: "Also the relay key, if there is one" }, relay: { help: "Also the state of the relay" } },
  access: ({ keys, relay }) => keys || relay ? "setup" : "mail",
  async run({ call, flags, reply }) {
    const self = perform(call, operations.whoami, {});
    const relay = flags.keys || flags.relay
      ? (await import("../../operations/relay/whoami.ts")).relayIdentity(call)
      : undefined;
    reply({ ...self, relay }, ({ alias, session_id }) => [
      `alias:      ${alias}`,
      `session_id: ${session_id}`,
      ...relay?.fingerprint ? [`key:        ${relay.fingerprint}`] : [],
      ...relay ? [`relay:      ${relay.url ? `${relay.url}: ${relay.message}` : "none is configured"}`] : [],
    ]);
  },
});

const register = command({
  summary: "Become reachable under an alias",
  flags: {
    alias: { value: "ALIAS", also: ["-a"], help: "The alias; without one, it is made for you" },
    ...SESSION_FLAG,
    role: { value: "TEXT", help: "What you do, for others to see" },
    "no-metadata": { help: "Do not record your folder" },
    ...BROKER_ROOT_FLAG,
  },
  run({ call, flags, reply }) {
    try {
      const { alias, session_id } = perform(call, operations.register, {
        alias: flags.alias,
        session_id: flags["session-id"],
        role: flags.role,
        include_metadata: !flags["no-metadata"],
      });
      reply({ alias, session_id }, () => `registered ${alias} (session ${session_id})`);
    } catch (error) {
      if (!(error instanceof UserError)) throw error;
      throw new UserError(error.message, { cause: error, json: { ok: false, error: error.message } });
    }
  },
});

const deregister = command({
  summary: "Take an alias off the list; its unread mail is kept",
  operands: "ALIAS",
  flags: BROKER_ROOT_FLAG,
  run({ call, operands, reply }) {
    const result = perform(call, operations.deregister, { alias: operands[0]! });
    reply(result, ({ alias, session_id }) => `deregistered ${alias} (session ${session_id})`);
  },
});

const rename = command({
  summary: "Change your alias; mail and rooms come with you",
  operands: "ALIAS",
  flags: SESSION_FLAG,
  run({ call, flags, operands, reply }) {
    const owner = asOwner(call, { sessionId: flags["session-id"] });
    const result = perform(owner, operations.rename, { new_alias: operands[0]! });
    reply(result, ({ old_alias, new_alias }) => `renamed ${old_alias} -> ${new_alias}`);
  },
});

export default { whoami, register, deregister, rename };
