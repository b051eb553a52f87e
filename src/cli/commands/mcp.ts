import { command } from "../command.ts";
import { print } from "../streams.ts";

const mcp = command({
  summary: "Serve c2c's tools over MCP, on standard input and output",
  isLongLived: true,
  async run({ call }) {
    const { serveMcp } = await import("../../mcp/server.ts"); // Keeps the SDK out of `c2c --help`.
    return await serveMcp(call, { input: Deno.stdin.readable, print });
  },
});

export default { mcp };
