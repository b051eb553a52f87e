import type { ToolCall, WireFormat } from "./model.ts";

type Content = string | null | { text?: string }[];

interface Body {
  model: string;
  messages: { role: string; content?: Content }[];
  tools?: unknown[];
}

function textOf({ content }: { content?: Content }): string {
  return Array.isArray(content) ? content.map((part) => part.text ?? "").join("\n") : content ?? "";
}

/** OpenAI's Chat Completions API, for a client whose shell tool is `shellTool` and takes a `command`. */
export function openai({ shellTool = "bash", sessionHeader }: { shellTool?: string; sessionHeader?: string } = {}) {
  const toolCall = (call: ToolCall, index: number) => {
    const { tool, input } = "shell" in call ? { tool: shellTool, input: { command: call.shell } } : call;
    const id = `call_${crypto.randomUUID().replaceAll("-", "")}`;
    return { index, id, type: "function", function: { name: tool, arguments: JSON.stringify(input) } };
  };

  return {
    path: "/v1/chat/completions",

    parse(body, headers) {
      const { messages, tools } = body as Body;
      if (!tools?.length) return undefined;
      const fresh = messages.slice(messages.findLastIndex(({ role }) => role === "assistant") + 1)
        .filter(({ role }) => role === "user" || role === "tool");
      return {
        fresh: fresh.map(textOf).join("\n"),
        full: messages.map(textOf).join("\n"),
        toolResults: fresh.filter(({ role }) => role === "tool").map(textOf),
        sessionId: (sessionHeader && headers.get(sessionHeader)) ?? undefined,
      };
    },

    render(answer, body) {
      const isText = typeof answer === "string";
      const chunk = (delta: object, finish_reason: string | null = null) => ({
        id: "chatcmpl-scripted",
        object: "chat.completion.chunk",
        created: 1,
        model: (body as Body).model,
        choices: [{ index: 0, delta, finish_reason }],
      });
      const usage = { prompt_tokens: 10, completion_tokens: 1, total_tokens: 11 };
      const chunks = [
        chunk({ role: "assistant" }),
        chunk(isText ? { content: answer } : { tool_calls: answer.map(toolCall) }),
        { ...chunk({}, isText ? "stop" : "tool_calls"), usage },
      ];
      return [...chunks.map((data) => JSON.stringify(data)), "[DONE]"].map((data) => `data: ${data}\n\n`).join("");
    },
  } satisfies WireFormat;
}
