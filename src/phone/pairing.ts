import { startPhone, withRemedy } from "../delivery/status/phone_status.ts";
import { speaksForUser } from "../identity/caller.ts";
import type { Call } from "../operations/operation.ts";
import { forgetPhone, phoneFolder, readPairing, savePairing } from "../store/phone.ts";
import { now } from "../store/store.ts";
import { UsageError, UserError } from "../util/errors.ts";
import { quoted } from "../util/names.ts";
import { timeoutSignal } from "../util/wait.ts";
import { HELP } from "./_inbound.ts";
import { Bot, type ChatMessage, TelegramError } from "./_telegram.ts";

/** How a pairing talks to the person at the terminal. */
export interface PairingOptions {
  /** The Bot API's address, if not Telegram's own. */
  apiRoot?: string;
  readToken(): string | Promise<string>;
  /** Shows the link that holds the code. */
  showLink(link: string): void;
}

/** For how long a code can be used. */
export const PAIRING_MINUTES = 10;

/** Pairs the account that first sends the bot a code, and starts the phone's process. */
export async function pairPhone(call: Call, options: PairingOptions): Promise<void> {
  const { store } = call, apiRoot = parseApiRoot(options.apiRoot ?? "https://api.telegram.org");
  if (!speaksForUser(call)) {
    throw new UserError("A paired phone speaks as you, so run this yourself, at a terminal that belongs to no agent");
  }
  phoneFolder(store);
  const earlier = readPairing(store);
  if (earlier) throw new UserError(`${earlier.userName} is paired already: run \`c2c phone off\` first`);
  const token = (await options.readToken()).trim();
  if (!/^\d+:[\w-]{8,}$/.test(token)) {
    throw new UserError("That is not a bot's token, which looks like 123456:ABC-def: @BotFather on Telegram gives one");
  }
  const signal = timeoutSignal(PAIRING_MINUTES * 60_000, call.signal), bot = new Bot({ token, apiRoot }, signal);
  try {
    const botName = await bot.name(), code = crypto.getRandomValues(new Uint8Array(16)).toHex();
    await bot.poll(0); // A webhook shows here, before the person has gone for their phone.
    options.showLink(`https://t.me/${botName}?start=${code}`);
    const { id: userId, username, first_name } = await senderOf(bot, `/start ${code}`);
    await bot.poll(0); // This confirms the code's update.
    await bot.send(userId, { text: `Paired. Mail for human now comes here too.\n${HELP}` });
    const userName = username ? `@${username}` : first_name;
    forgetPhone(store);
    savePairing(store, { token, apiRoot, botName, userId, userName, storeFolder: store.folder, pairedAt: now() });
  } catch (error) {
    if (!(error instanceof TelegramError)) throw error;
    if (signal.aborted) throw new UserError(`Nobody sent the code within ${PAIRING_MINUTES} minutes: run this again`);
    throw new UserError(`${error.message}, so nothing is paired. ${nextStepAfter(error)}`);
  }
  startPhone(store);
}

function nextStepAfter({ code, message }: TelegramError): string {
  if (code === "TOKEN") return "Copy it again from @BotFather";
  return code && code !== "OFFLINE" ? withRemedy({ code, message }).remedy : "Check the network, and run this again";
}

async function senderOf(bot: Bot, text: string): Promise<NonNullable<ChatMessage["from"]>> {
  for (;;) {
    for (const update of await bot.poll()) {
      bot.confirm(update);
      const { message } = update;
      if (message?.chat.type === "private" && message.text === text && !message.forward_origin) return message.from;
    }
  }
}

/** The token is part of every address, so it goes unencrypted only to this machine. */
function parseApiRoot(text: string): string {
  const url = URL.parse(text), isLocal = ["localhost", "127.0.0.1", "[::1]"].includes(url?.hostname ?? "");
  if (url?.protocol === "https:" || (url?.protocol === "http:" && isLocal)) return url.href.replace(/\/+$/, "");
  throw new UsageError(`Cannot use ${quoted(text)} for --api-url: give an https address, or an http one of localhost`);
}
