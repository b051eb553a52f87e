import type { ToolCall, WireFormat } from "./model.ts";

/** The one model that this format serves, since Google's API has the name in the path. */
export const GOOGLE_MODEL = "scripted-model";

interface Content {
  role?: string;
  parts: { text?: string; functionResponse?: { response: Record<string, unknown> } }[];
}

interface Body {
  contents: Content[];
  systemInstruction?: Content;
  tools?: unknown[];
}

function resultsIn({ parts }: Content): string[] {
  return parts.flatMap(({ functionResponse }) =>
    functionResponse ? Object.values(functionResponse.response).join("\n") : []
  );
}

function textOf(content: Content): string {
  return [...resultsIn(content), ...content.parts.flatMap(({ text }) => text ?? [])].join("\n");
}

function functionCall(call: ToolCall) {
  const { tool, input } = "shell" in call ? { tool: "run_shell_command", input: { command: call.shell } } : call;
  return { functionCall: { name: tool, args: input } };
}

/** Google's `streamGenerateContent`, as Gemini CLI uses it. */
export const google: WireFormat = {
  path: `/v1beta/models/${GOOGLE_MODEL}:streamGenerateContent`,

  parse(body) {
    const { contents, systemInstruction, tools } = body as Body;
    if (!tools?.length) return undefined;
    const fresh = contents.slice(contents.findLastIndex(({ role }) => role === "model") + 1);
    return {
      fresh: fresh.map(textOf).join("\n"),
      full: [systemInstruction ?? { parts: [] }, ...contents].map(textOf).join("\n"),
      toolResults: fresh.flatMap(resultsIn),
    };
  },

  render(answer) {
    const parts = typeof answer === "string" ? [{ text: answer }] : answer.map(functionCall);
    const candidates = [{ index: 0, content: { role: "model", parts }, finishReason: "STOP" }];
    const usageMetadata = { promptTokenCount: 10, candidatesTokenCount: 1, totalTokenCount: 11 };
    return `data: ${JSON.stringify({ candidates, usageMetadata })}\n\n`;
  },
};
