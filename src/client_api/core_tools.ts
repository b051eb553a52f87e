import type { Tool } from "../install/tool.ts";

/** A tool in few words. It still takes all of its arguments. */
interface Brief {
  description: string;
  /** The arguments that are shown, each with its explanation if it needs one. Those that end in `?` are optional. */
  fields: Record<string, string>;
}

/** The name of the tool that lists and runs the others. */
export const MORE = "more";

// Every tool that c2c's mail, reminders or introduction name must be here.
const CORE: Record<string, Brief> = {
  list: { description: "List the other agents here, and what each is doing.", fields: {} },
  send: {
    description: "Tell an agent something.",
    fields: {
      "to_alias": "An alias, several with commas, or #room",
      "content": "",
      "note?": "Do not wake it",
      "replaces?": "Id of your message to retract",
      "expires_sec?": "Drop it if unread by then",
    },
  },
  ask: {
    description: "Ask an agent, or `human`, for work or an answer. Its reply wakes you.",
    fields: { peer_name: "", query: "" },
  },
  reply: { description: "Answer a message, ask or room post.", fields: { id: "", content: "" } },
  decline: { description: "Refuse an ask.", fields: { correlation_id: "", reason: "" } },
  send_room: {
    description: "Post in a room. It wakes only those it names as @alias.",
    fields: { room_id: "", content: "" },
  },
  retract: { description: "Take back your message or ask.", fields: { id: "" } },
};

const MORE_TOOL: Tool = {
  name: MORE,
  description: "Run another c2c tool, such as send_all {content}, join_room {room_id}, read {message_id} " +
    "or list_paired (agents on other machines). With no name, list them all with their inputs.",
  inputSchema: { type: "object", properties: { name: { type: "string" }, arguments: { type: "object" } } },
  isPreApproved: true,
};

/** What a plugin offers in place of all these tools, since its model pays for each one in every request. */
export function coreOf(tools: readonly Tool[]): Tool[] {
  const core = Object.entries(CORE).map(([name, { description, fields }]): Tool => {
    const whole = tools.find((tool) => tool.name === name)!;
    const properties = Object.fromEntries(
      Object.entries(fields).map(([marked, description]) => {
        const key = marked.replace("?", "");
        return [key, { type: whole.inputSchema.properties[key]!.type, ...description && { description } }];
      }),
    );
    const required = Object.keys(fields).filter((key) => !key.endsWith("?"));
    return { ...whole, description, inputSchema: { type: "object", properties, ...required.length && { required } } };
  });
  return [...core, MORE_TOOL];
}

/** A line for each tool, with its inputs. */
export function catalogOf(tools: readonly Tool[]): string {
  return tools.map(({ name, description, inputSchema: { properties, required } }) => {
    const inputs = Object.entries(properties).map(([key, { type, enum: choices }]) => {
      const kind = choices?.join("|") ?? type;
      return `${key}${required?.includes(key) ? "" : "?"}${kind === "string" ? "" : `: ${kind}`}`;
    });
    return `${name} {${inputs.join(", ")}} ${description}`;
  }).join("\n");
}
