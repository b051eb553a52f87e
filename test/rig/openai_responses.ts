import type { ToolCall, WireFormat } from "./model.ts";

type Content = string | { text?: string }[];

interface Item {
  type: string;
  role?: string;
  content?: Content;
  output?: Content;
}

interface Body {
  instructions?: string;
  input: Item[];
  text?: { format?: { schema?: { properties?: { title?: unknown } } } };
}

function textOf({ content, output }: Item): string {
  const parts = content ?? output ?? "";
  return typeof parts === "string" ? parts : parts.map((part) => part.text ?? "").join("\n");
}

function isModels(item: Item) {
  return item.role === "assistant" || item.type === "function_call";
}

function asksForTitle(body: unknown) {
  return (body as Body).text?.format?.schema?.properties?.title !== undefined;
}

function message(text: string) {
  return { type: "message", role: "assistant", id: uniqueId("msg"), content: [{ type: "output_text", text }] };
}

/** A tool in a namespace is written `namespace.name`. */
function functionCall(call: ToolCall) {
  const { tool, input } = "shell" in call ? { tool: "exec_command", input: { cmd: call.shell } } : call;
  const [name, namespace] = tool.split(".").reverse();
  return { type: "function_call", call_id: uniqueId("call"), namespace, name, arguments: JSON.stringify(input) };
}

function uniqueId(prefix: string) {
  return `${prefix}_${crypto.randomUUID().replaceAll("-", "")}`;
}

/** OpenAI's Responses API, as Codex speaks it. */
export const openaiResponses: WireFormat = {
  path: "/v1/responses",

  parse(body, headers) {
    if (asksForTitle(body)) return undefined;
    const { instructions, input } = body as Body;
    const fresh = input.slice(input.findLastIndex(isModels) + 1);
    return {
      fresh: fresh.map(textOf).join("\n"),
      full: [instructions, ...input.map(textOf)].join("\n"),
      toolResults: fresh.filter((item) => item.type === "function_call_output").map(textOf),
      sessionId: headers.get("thread-id") ?? undefined,
    };
  },

  render(answer, body) {
    const said = asksForTitle(body) ? '{"title":"Test"}' : answer;
    const items = typeof said === "string" ? [message(said)] : said.map(functionCall);
    const id = uniqueId("resp");
    return [
      { type: "response.created", response: { id } },
      ...items.map((item) => ({ type: "response.output_item.done", item })),
      { type: "response.completed", response: { id, usage: { input_tokens: 1, output_tokens: 1, total_tokens: 2 } } },
    ].map((event) => `event: ${event.type}\ndata: ${JSON.stringify(event)}\n\n`).join("");
  },
};
