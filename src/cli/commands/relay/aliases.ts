// Upstream's commands, which print JSON whether or not they are asked to, failures too.
import { type Call, perform } from "../../../operations/operation.ts";
import { narrowToRelay } from "../../../operations/relay/access.ts";
import * as operations from "../../../operations/relay/aliases.ts";
import { revokePermissions } from "../../../platform/sandbox.ts";
import { UsageError, UserError } from "../../../util/errors.ts";
import { type Command, command, type Flags, type Invocation } from "../../command.ts";
import { group } from "../../groups.ts";
import { printJson } from "../../streams.ts";
import { STDIN_FLAG, textFrom } from "../../text_input.ts";
import { RELAY_FLAGS, relayFrom } from "./shared.ts";

/** The option that names an alias on the relay. */
export const ALIAS_FLAG = { alias: { value: "NAME", also: ["-a"], help: "Your alias on the relay" } } as const;

const LETTER = { ...RELAY_FLAGS, ...ALIAS_FLAG, ...STDIN_FLAG } as const;
const INBOX = { ...RELAY_FLAGS, ...ALIAS_FLAG } as const;

/** The value of {@link ALIAS_FLAG}, which must be given. */
export function aliasFrom({ alias }: { alias?: string }): string {
  if (alias !== undefined) return alias;
  throw new UsageError("--alias is missing: give your alias on the relay");
}

/** A command whose result, or failure, is one JSON document. */
function jsonCommand<const Declared extends Flags>(
  definition: Omit<Command<Declared>, "run"> & { run(invocation: Invocation<Declared>): Promise<object | void> },
): Command {
  return command<Declared>({
    ...definition,
    access: "open",
    async run(invocation) {
      narrowToRelay(invocation.call);
      revokePermissions("programs");
      try {
        const result = await definition.run(invocation);
        if (result) printJson(result, 2);
      } catch (error) {
        if (!(error instanceof UserError) || error instanceof UsageError) throw error;
        printJson(error.json ?? { ok: false, error_code: "refused", error: error.message }, 2);
        throw new UserError(error.message);
      }
    },
  });
}

const register = jsonCommand({
  summary: "Take an alias with an inbox on the relay",
  flags: INBOX,
  run: ({ call, flags }) => perform(call, operations.registerOnRelay, { ...relayFrom(flags), alias: aliasFrom(flags) }),
});

const list = jsonCommand({
  summary: "Show the aliases on the relay",
  flags: { ...RELAY_FLAGS, dead: { help: "Include those not heard from for a day" } },
  run: ({ call, flags }) => perform(call, operations.listOnRelay, { ...relayFrom(flags), dead: flags.dead }),
});

const status = jsonCommand({
  summary: "Show the relay's health",
  flags: RELAY_FLAGS,
  run: ({ call, flags }) => perform(call, operations.relayStatus, relayFrom(flags)),
});

const send = jsonCommand({
  summary: "Write to an alias on the relay",
  operands: "RECIPIENT [MESSAGE...]",
  flags: LETTER,
  async run({ call, flags, operands: [to_alias, ...words] }) {
    const letter = { alias: aliasFrom(flags), to_alias: to_alias!, content: await textFrom(flags, words) };
    return await perform(call, operations.sendOnRelay, { ...relayFrom(flags), ...letter });
  },
});

const sendAll = jsonCommand({
  summary: "Write to every alias on the relay",
  operands: "[MESSAGE...]",
  flags: LETTER,
  async run({ call, flags, operands }) {
    const letter = { alias: aliasFrom(flags), content: await textFrom(flags, operands) };
    return await perform(call, operations.sendAllOnRelay, { ...relayFrom(flags), ...letter });
  },
});

function reading(summary: string, peek: boolean): Command {
  return jsonCommand({
    summary,
    flags: INBOX,
    async run({ call, flags }) {
      const input = { ...relayFrom(flags), alias: aliasFrom(flags), peek };
      const { result, acknowledge } = await perform(call, operations.readOnRelay, input);
      printJson(result, 2);
      await acknowledge().catch((error) => warnOfRepeat(call, error));
    },
  });
}

/** Turns a failed acknowledgement into a warning: the mail has been printed, so the poll has succeeded. */
function warnOfRepeat(call: Call, error: unknown): void {
  if (!(error instanceof UserError)) throw error;
  call.note(`warning: the next poll will show this mail again, with the same ids. ${error.message}`);
}

export default {
  "relay status": status,
  "relay register": register,
  "relay list": list,
  "relay dm": group("relay dm", "Mail between aliases on the relay, which the relay can read"),
  "relay dm send": send,
  "relay dm send-all": sendAll,
  "relay dm poll": reading("Take an alias's mail from the relay", false),
  "relay dm peek": reading("Show an alias's mail, and leave it on the relay", true),
};
