import { type Harness, type Host, MESSAGE_IS_DATA } from "../../mission/adapter.ts";
import { unlessAborted } from "../../mission/harness_process.ts";
import { checked, exactly, Uuid } from "../../mission/protocol.ts";
import { CallToolRequestSchema, type CallToolResult, ListToolsRequestSchema, Server } from "../../platform/mcp/sdk.ts";
import { PipeTransport } from "../../platform/mcp/transport.ts";
import { VERSION } from "../../platform/self.ts";
import { messageOf, UserError } from "../../util/errors.ts";
import { sleep } from "../../util/wait.ts";
import { channel } from "./channel.ts";

const TOOL = {
  name: "mission_wake_ack",
  description: "Confirm that you have read a mission message. It sends no reply and approves nothing.",
  inputSchema: {
    type: "object" as const,
    properties: { event_id: { type: "string" }, delivery_id: { type: "string" } },
    required: ["event_id", "delivery_id"],
    additionalProperties: false,
  },
};
const Ids = exactly({ event_id: Uuid, delivery_id: Uuid });
const INSTRUCTIONS = `Each event on this channel is one mission message. ${MESSAGE_IS_DATA} Once you have read it, ` +
  `call ${TOOL.name} with the event's event_id and delivery_id.`;
const CLOSING_TAG = /<(?=[\s/]*channel)/gi;

/** Serves the channel, and resolves once the client has initialized it. */
export async function openChannel(session_label: string, host: Host): Promise<Harness> {
  const server = new Server({ name: "c2c-mission", version: VERSION }, {
    instructions: INSTRUCTIONS,
    capabilities: { tools: {}, experimental: { [channel.capability]: {} } },
  });
  server.setRequestHandler(ListToolsRequestSchema, () => ({ tools: [TOOL] }));
  server.setRequestHandler(CallToolRequestSchema, ({ params }): CallToolResult => {
    try {
      if (params.name !== TOOL.name) throw new UserError(`There is no such tool: the only one is ${TOOL.name}`);
      const ids = checked(Ids, params.arguments, (problem) => new UserError(`Cannot use the arguments: ${problem}`));
      host.acknowledge(ids, { kind: "claude_ack_tool", session_label });
      return { content: [{ type: "text", text: JSON.stringify({ ...ids, state: "processed" }) }], isError: false };
    } catch (error) {
      return { content: [{ type: "text", text: messageOf(error) }], isError: true };
    }
  });
  const initialized = new Promise<void>((resolve) => server.oninitialized = resolve);
  const transport = new PipeTransport(host.pipes);
  await server.connect(transport);
  transport.listen(() => false).then(() => sleep(0)).then(() => host.hangUp(), host.hangUp);
  await unlessAborted(initialized, host.signal);

  return {
    async deliver({ text, ...meta }) {
      await server.notification(channel.notification(text.replace(CLOSING_TAG, "‹"), meta));
      return { state: "delivered", evidence: { kind: "claude_notification_written", session_label } };
    },
    async [Symbol.asyncDispose]() {
      await sleep(0); // Lets the last answer out.
      await server.close();
    },
  };
}
