import { POINTER } from "../../delivery/envelope.ts";
import { lines } from "../../util/lines.ts";
import type { Endpoint } from "./endpoint.ts";

/** `refused` means that this endpoint will never work. After `unknown` the pointer may have arrived or not. */
export type SendResult = "sent" | "refused" | "failed" | "unknown";

/** Sends the pointer to a conversation. */
export type SendPointer = (conversation: string, endpoint: Endpoint) => Promise<SendResult>;

const TIMEOUT_SECONDS = 15;
const KILLED = 137;
const END_OF_CALL = /^c2c-exit (\d+)$/;
const REFUSALS = /is not set|Error while dialing|code = (Unauthenticated|InvalidArgument|NotFound)/;

// The token comes on stdin and goes on as a variable, so that it is in no command line.
const LOOP = `while read -r address && read -r token && read -r conversation; do
  ANTIGRAVITY_LS_ADDRESS=$address ANTIGRAVITY_CSRF_TOKEN=$token ANTIGRAVITY_PROJECT_ID=default-cli-project \\
    "$1" agentapi send-message '--title=c2c inbound' -- "$conversation" "$2" </dev/null 2>&1 &
  call=$!
  (sleep ${TIMEOUT_SECONDS}; kill -KILL $call) </dev/null >/dev/null &
  wait $call; code=$?
  kill $!
  printf '\\nc2c-exit %s\\n' $code
done`;

/** Starts a helper shell that can still run `agy agentapi` after the permission to run programs is revoked. */
export function holdAgentApi(program: string): SendPointer {
  // The variables may identify another agy, and a relative folder on the PATH would let a project supply the program.
  const env = Object.fromEntries(
    Object.entries(Deno.env.toObject()).filter(([name]) => !name.startsWith("ANTIGRAVITY_")),
  );
  env.PATH = (env.PATH ?? "").split(":").filter((folder) => folder.startsWith("/")).join(":") || "/usr/bin:/bin";
  const args = ["-c", LOOP, "c2c-waker", program, POINTER];
  const shell = new Deno.Command("/bin/sh", {
    args,
    env,
    clearEnv: true,
    stdin: "piped",
    stdout: "piped",
    stderr: "null",
  })
    .spawn();
  const requests = shell.stdin.getWriter(), answers = lines(shell.stdout);
  return async (conversation, { address, token }) => {
    await requests.write(new TextEncoder().encode(`${address}\n${token}\n${conversation}\n`));
    let output = "";
    for (let next = await answers.next(); !next.done; next = await answers.next()) {
      const code = END_OF_CALL.exec(next.value)?.[1];
      if (code !== undefined) return outcomeOf(Number(code), output);
      output += next.value;
    }
    throw new Error(`The shell that held "${program}" has ended`);
  };
}

function outcomeOf(code: number, output: string): SendResult {
  if (code === KILLED) return "unknown";
  if (code === 0 && output.includes('"sendMessage"') && !/"error"\s*:/.test(output)) return "sent";
  return REFUSALS.test(output) ? "refused" : "failed";
}
