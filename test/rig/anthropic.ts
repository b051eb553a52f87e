import type { ToolCall, WireFormat } from "./model.ts";

type Content = string | { type: string; text?: string; content?: Content }[];

interface Body {
  model: string;
  system?: Content;
  messages: { role: string; content: Content }[];
  tools?: unknown[];
}

function textOf(content: Content = ""): string {
  return typeof content === "string" ? content : content.map((block) => block.text ?? textOf(block.content)).join("\n");
}

function textBlock(text: string) {
  return { start: { type: "text", text: "" }, delta: { type: "text_delta", text } };
}

function toolBlock(call: ToolCall) {
  const { tool, input } = "shell" in call ? { tool: "Bash", input: { command: call.shell } } : call;
  return {
    start: { type: "tool_use", id: uniqueId("toolu"), name: tool, input: {} },
    delta: { type: "input_json_delta", partial_json: JSON.stringify(input) },
  };
}

function uniqueId(prefix: string) {
  return `${prefix}_${crypto.randomUUID().replaceAll("-", "")}`;
}

/** Anthropic's Messages API, as Claude Code speaks it. */
export const anthropic: WireFormat = {
  path: "/v1/messages",

  parse(body, headers) {
    const { system, messages, tools } = body as Body;
    if (!tools?.length) return undefined;
    const contents = messages.map((message) => message.content);
    const fresh = contents.slice(messages.findLastIndex((message) => message.role === "assistant") + 1);
    return {
      fresh: fresh.map(textOf).join("\n"),
      full: [system, ...contents].map(textOf).join("\n"),
      toolResults: fresh.flatMap((content) => typeof content === "string" ? [] : content)
        .filter((block) => block.type === "tool_result").map((block) => textOf(block.content)),
      sessionId: headers.get("x-claude-code-session-id") ?? undefined,
    };
  },

  render(answer, body) {
    const isText = typeof answer === "string";
    const usage = { input_tokens: 10, output_tokens: 1 };
    const message = { id: uniqueId("msg"), type: "message", role: "assistant", model: (body as Body).model, usage };
    const events = [
      { type: "message_start", message: { ...message, content: [], stop_reason: null } },
      ...(isText ? [textBlock(answer)] : answer.map(toolBlock)).flatMap(({ start, delta }, index) => [
        { type: "content_block_start", index, content_block: start },
        { type: "content_block_delta", index, delta },
        { type: "content_block_stop", index },
      ]),
      { type: "message_delta", delta: { stop_reason: isText ? "end_turn" : "tool_use" }, usage },
      { type: "message_stop" },
    ];
    return events.map((event) => `event: ${event.type}\ndata: ${JSON.stringify(event)}\n\n`).join("");
  },
};
