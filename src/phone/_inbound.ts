import * as actions from "../operations/dashboard/actions.ts";
import { placeOf, roster } from "../operations/dashboard/roster.ts";
import { type Agent, STATUS_NAMES } from "../operations/dashboard/views.ts";
import { type Call, perform } from "../operations/operation.ts";
import { brokerById } from "../store/brokers.ts";
import { type Message, messageById, messageByKey, requireMessage } from "../store/messages.ts";
import { humanPeer } from "../store/peers.ts";
import { forgetQuestion, type Pairing, shownIn } from "../store/phone.ts";
import { StoreError } from "../store/store_errors.ts";
import { messageOf, UserError } from "../util/errors.ts";
import { escapeUntrustedLine } from "../util/escape.ts";
import { sameAlias } from "../util/names.ts";
import { describeFate } from "./_fate.ts";
import { digestOf } from "./_outbound.ts";
import { settleAbove } from "./_reading.ts";
import type { ChatMessage, Update } from "./_telegram.ts";
import { inChatWords } from "./_wording.ts";

/** What the bot says when it is paired, and to anything that it does not understand. */
export const HELP = `Reply to an agent's message to answer it.
@ALIAS TEXT writes to an agent.
/ask ALIAS TEXT asks one.
/delegate ALIAS, as a reply to an ask, gives it to another.
/who shows who runs.
/pause stops all mail from waking anyone, until /resume.`;

const COMMANDS = ["/ask", "/delegate", "/who", "/pause", "/resume", "/help", "/start"];

/**
 * Does what an update says, as the person, and gives the answer for their chat. A stranger gets none. It is safe to
 * repeat, since Telegram gives an update again if c2c is killed before it has confirmed it.
 */
export async function carryOut(call: Call, update: Update, pairing: Pairing): Promise<string | undefined> {
  const message = update.message ?? update.edited_message;
  if (message?.chat.type !== "private" || message.from?.id !== pairing.userId) return undefined;
  if (!update.message) return "An edit is not passed on. Send it as a new message.";
  if (message.forward_origin || message.via_bot) return "Only what you write yourself is passed on.";
  if (message.text === undefined) return "Only text is passed on.";
  try {
    const key = `phone ${pairing.botName} ${pairing.userId} ${message.message_id}`;
    settleAbove(call.store, message.message_id);
    return await obey(call, { message, text: message.text, key });
  } catch (error) {
    // An update waits for a store that is full or locked. After any other error, it would hold up the rest for ever.
    if (error instanceof StoreError) throw error;
    return `${error instanceof UserError ? "Not done." : "That may not have been done."} ${
      inChatWords(messageOf(error))
    }`;
  }
}

async function obey(
  call: Call,
  { message, text, key }: { message: ChatMessage; text: string; key: string },
): Promise<string> {
  const [, command = "", first = "", rest = ""] = /^(@|\/\w+(?=\s|$))\s*(\S*)\s*([^]*)$/.exec(text) ?? [];
  const write = async (kind: "message" | "ask"): Promise<string> =>
    inChatWords((await perform(call, actions.write, { ...recipient(call, first), content: rest, kind, key })).text);
  const repliedTo = (): Message | undefined => message.reply_to_message && answeredBy(call, message.reply_to_message);
  if (command === "/who" && !first) return whoRuns(call);
  if (["/pause", "/resume"].includes(command) && !first) {
    return perform(call, actions.pauseAll, { on: command === "/pause" }).text;
  }
  if (command === "/ask" && rest) return await write("ask");
  if (command === "/delegate" && first) {
    const [message_id, to] = rest ? [first, rest] : [repliedTo()?.messageId, first];
    if (message_id) return await delegate(call, { id: message_id, to });
  }
  // A reply may well begin with a path or a mention, but a mistyped command must not answer a question.
  const parent = COMMANDS.includes(command) ? undefined : repliedTo();
  if (parent) return await answer(call, parent, { content: text, key });
  if (command === "@" && rest) return await write("message");
  return command === "/help" || command === "/start" ? HELP : `That was passed on to nobody.\n${HELP}`;
}

async function answer(call: Call, parent: Message, reply: { content: string; key: string }): Promise<string> {
  const { store } = call, isRepeat = messageByKey(store, humanPeer(store).id, reply.key) !== undefined;
  const fate = isRepeat ? undefined : describeFate(store, parent);
  if (fate && parent.voidedAs === "retracted") throw new UserError(`${fate} To write anyway, send @ALIAS TEXT`);
  const { text } = await perform(call, actions.replyTo, { message_id: parent.messageId, note: false, ...reply });
  closeQuestion(call, parent);
  return fate ? `${fate} This went as a plain message. ${inChatWords(text)}` : inChatWords(text);
}

async function delegate(call: Call, { id, to }: { id: string; to: string }): Promise<string> {
  const message = requireMessage(call.store, id);
  const { text } = await perform(call, actions.delegate, { message_id: message.messageId, ...recipient(call, to) });
  closeQuestion(call, message);
  return inChatWords(text);
}

/** The bot's answer tells the person of what they have done in the chat, so no other word of it is due. */
function closeQuestion({ store }: Call, message: Message): void {
  if (describeFate(store, message)) forgetQuestion(store, message.messageId);
}

/** The mail that a chat message has shown. What is sent back counts as the user's answer to just that text. */
function answeredBy({ store }: Call, { message_id }: Pick<ChatMessage, "message_id">): Message | undefined {
  const shown = shownIn(store, message_id);
  if (!shown) return undefined;
  const parent = messageById(store, shown.messageId);
  if (parent && digestOf(store, parent) === shown.digest) return parent;
  throw new UserError("That message has been purged or changed since it was sent here: write with @ALIAS TEXT");
}

function recipient(call: Call, address: string): { to: string; broker_id?: number } {
  const [alias, id] = address.replace(/[:,]$/, "").split("#") as [string, string?];
  const namesakes = running(call).filter((agent) => sameAlias(agent.alias, alias));
  const meant = namesakes.filter((agent) => id === undefined || `${agent.id}` === id);
  if (meant.length === 1) return { to: alias, broker_id: meant[0]!.broker_id };
  if (meant.length === 0 && id === undefined) return { to: alias }; // It may have ended, or be on another machine.
  if (namesakes.length === 0) throw new UserError(`${address} does not run: /who shows who does`);
  const choices = namesakes.map((agent) => `@${agent.alias}#${agent.id} in ${placeName(call, agent)}`);
  throw new UserError(`Which ${alias} is meant? Write to ${choices.join(", or ")}`);
}

function whoRuns(call: Call): string {
  const agents = running(call);
  const lines = agents.map((agent) => {
    const { id, alias, client, status, also = [], task } = agent;
    const isShared = agents.some((other) => other !== agent && sameAlias(other.alias, alias));
    const states = [status, ...also].map((state) => STATUS_NAMES[state]).join(", ");
    const about = [placeName(call, agent), client ?? []].flat().join(", ");
    return escapeUntrustedLine(`${alias}${isShared ? `#${id}` : ""} (${about}): ${states}${task ? `. ${task}` : ""}`);
  });
  return lines.join("\n") || "No agent runs.";
}

function running(call: Call): Agent[] {
  return roster(call, 0).agents;
}

function placeName({ store }: Call, { broker_id }: Agent): string {
  return placeOf(brokerById(store, broker_id)).name;
}
