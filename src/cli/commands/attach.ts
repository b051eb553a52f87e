import { serve } from "../../attach/serve.ts";
import { command } from "../command.ts";
import { print } from "../streams.ts";

const attach = command({
  summary: "Join the bus from a plugin or a harness, in JSON lines on stdin and stdout",
  operands: "CLIENT",
  examples: [`echo '{"id":1,"method":"tools"}' | c2c attach myharness`],
  isLongLived: true,
  async run({ call, operands }) {
    await serve(call, { clientName: operands[0]!.toLowerCase(), input: stdinChunks(), print });
  },
});

// This avoids `Deno.stdin.readable`, which costs several MB more once requests flow.
async function* stdinChunks(): AsyncGenerator<Uint8Array> {
  const buffer = new Uint8Array(64 * 1024);
  for (let count; (count = await Deno.stdin.read(buffer)) !== null;) yield buffer.subarray(0, count);
}

export default { attach };
