import { perform } from "../../operations/operation.ts";
import { phoneOff, type PhoneState, phoneState } from "../../operations/setup/phone.ts";
import { readText } from "../../platform/files.ts";
import { unlessMissing, UsageError, UserError } from "../../util/errors.ts";
import { escapeUntrustedLine } from "../../util/escape.ts";
import { quoted } from "../../util/names.ts";
import { narrow } from "../access.ts";
import { BROKER_ROOT_FLAG, command } from "../command.ts";
import { readSecret } from "../secret_input.ts";
import { note } from "../streams.ts";

const WARNING = "Mail for `human`, except ephemeral mail, will go through Telegram, which can read it. " +
  "What the paired account writes reaches your agents as your own word.";

const show = command({
  summary: "Show whether your phone is paired, so that mail for `human` goes there too",
  examples: ["c2c phone setup telegram", "c2c phone", "c2c phone off"],
  run: ({ call, reply }) => reply(perform(call, phoneState, {}), describe),
});

const setup = command({
  summary: "Pair your Telegram account, through a bot of your own",
  operands: "SERVICE",
  flags: {
    "token-file": { value: "FILE", help: "Read the bot's token from FILE, and do not ask for it" },
    "api-url": { value: "URL", help: "Use a Bot API server of your own" },
  },
  examples: ["c2c phone setup telegram"],
  access: "open",
  async run({ call, flags, operands: [service], reply }) {
    if (service !== "telegram") {
      throw new UsageError(`Cannot pair through ${quoted(service!)}: run \`c2c phone setup telegram\``);
    }
    const { PAIRING_MINUTES, pairPhone } = await import("../../phone/pairing.ts");
    await pairPhone(call, {
      apiRoot: flags["api-url"],
      readToken() {
        note(WARNING);
        if (flags["token-file"] !== undefined) return readTokenFile(flags["token-file"]);
        return readSecret("Send /newbot to @BotFather on Telegram, and paste the token that it gives. It is hidden.");
      },
      showLink: (link) => note(`Open this on your phone within ${PAIRING_MINUTES} minutes, and press Start:\n${link}`),
    });
    const state = perform(call, phoneState, {});
    reply({ ...state, problems: [] } as PhoneState, describe); // Its process may still be starting.
  },
});

const off = command({
  summary: "End the pairing, and delete the bot's token from this machine",
  access: "setup",
  async run({ call, reply }) {
    reply(
      await perform(call, phoneOff, {}),
      ({ was_paired }) => was_paired ? "The phone is off" : "No phone is paired",
    );
  },
});

const serve = command({
  summary: "Be the phone's process; hooks and commands start it once a phone is paired",
  flags: BROKER_ROOT_FLAG,
  access: "open",
  async run({ call }) {
    const { servePhone } = await import("../../phone/service.ts");
    narrow("receiver", call, { read: [call.env("SSL_CERT_FILE") ?? []].flat() });
    await servePhone(call);
  },
});

// The path is not quoted, since somebody may have given the token itself.
function readTokenFile(path: string): string {
  const text = unlessMissing(() => Deno.statSync(path))?.isDirectory ? undefined : readText(path);
  if (text === undefined) throw new UserError("--token-file names no file: give the token's file, or leave it out");
  return text;
}

function describe(state: PhoneState): string[] {
  if (!state.paired && state.other_store) {
    return [escapeUntrustedLine(`A phone gets the mail of the store in ${state.other_store}, and not of this one`)];
  }
  if (!state.paired) return ["No phone is paired: `c2c phone setup telegram` pairs one"];
  return [
    `Mail for human also goes to ${state.user} on Telegram, through @${state.bot}`,
    ...state.problems.map(({ message, remedy }) => `${message}. ${remedy}`),
  ].map(escapeUntrustedLine);
}

export default { phone: show, "phone setup": setup, "phone off": off, "phone serve": serve };
