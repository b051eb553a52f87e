// A stand-in for agy, made from what others have written about it: a terminal interface with hooks, a local server
// that wants a token, and `agentapi send-message`. Its model repeats what it reads, and runs the commands it is asked to.
import { existsSync } from "node:fs";
import { answerTo, envelopesIn } from "../support/envelopes.ts";

const { HOME, STAND_IN_FOLDER: folder } = Deno.env.toObject();
const record = (entry: object) =>
  Deno.writeTextFileSync(`${folder}/log`, `${JSON.stringify(entry)}\n`, { append: true });
const option = (name: string) => Deno.args.includes(name) ? Deno.args[Deno.args.indexOf(name) + 1] : undefined;

async function agentapi(): Promise<never> {
  const { ANTIGRAVITY_LS_ADDRESS: address, ANTIGRAVITY_CSRF_TOKEN: token } = Deno.env.toObject();
  const fail = (error: string, code = 1) => (console.log(JSON.stringify({ error })), Deno.exit(code));
  record({ type: "agentapi", args: Deno.args, inherited: Deno.env.get("ANTIGRAVITY_CONVERSATION_ID") });
  if (!token) fail("ANTIGRAVITY_CSRF_TOKEN is not set");
  if (existsSync(`${folder}/fail`)) fail(`something went wrong with ${token}`, 0);
  const [recipientId, content] = Deno.args.slice(-2);
  const { status } = await fetch(`http://${address}/${recipientId}`, {
    method: "POST",
    headers: { token },
    body: content,
  })
    .catch(() => fail("Error while dialing"));
  if (status !== 200) fail(`rpc error: code = ${status === 401 ? "Unauthenticated" : "NotFound"}`);
  if (existsSync(`${folder}/hang`)) await new Promise((resolve) => setTimeout(resolve, 120_000));
  console.log(JSON.stringify({ response: { sendMessage: { recipientId, content } } }));
  Deno.exit(0);
}
if (Deno.args[0] === "agentapi") await agentapi();

let token = crypto.randomUUID(), conversationId = option("--conversation"), draft = "", isAsking = false;
let turns = Promise.resolve();
const shown: string[] = [];
const server = Deno.serve({ hostname: "127.0.0.1", port: 0, onListen() {} }, async (request) => {
  if (request.headers.get("token") !== token) return new Response(null, { status: 401 });
  if (new URL(request.url).pathname !== `/${conversationId}`) return new Response(null, { status: 404 });
  enqueue(await request.text(), "");
  return new Response();
});
record({ type: "launch", args: Deno.args, pid: Deno.pid, token });

async function shell(command: string, { cwd = Deno.cwd(), env = {}, input = "" }) {
  const child = new Deno.Command("sh", {
    args: ["-c", command],
    cwd,
    env,
    stdin: "piped",
    stdout: "piped",
    stderr: "piped",
  })
    .spawn();
  await new Blob([input]).stream().pipeTo(child.stdin).catch(() => {});
  return new TextDecoder().decode((await child.output()).stdout);
}

function transcript() {
  Deno.mkdirSync(`${HOME}/.gemini/antigravity-cli/brain`, { recursive: true });
  return `${HOME}/.gemini/antigravity-cli/brain/${conversationId}.jsonl`;
}

function log(step: object) {
  Deno.writeTextFileSync(transcript(), `${JSON.stringify({ status: "DONE", ...step })}\n`, { append: true });
}

async function hook(event: string, fields: object = {}) {
  const cwd = `${HOME}/.gemini/config`;
  const [{ command }] = JSON.parse(Deno.readTextFileSync(`${cwd}/hooks.json`)).c2c[event];
  const input = JSON.stringify({
    conversationId,
    workspacePaths: [Deno.cwd()],
    transcriptPath: transcript(),
    ...fields,
  });
  return JSON.parse(await shell(command, { cwd, input }));
}

async function turn(input: string, lastUserInput: string) {
  if (!conversationId) {
    conversationId = crypto.randomUUID();
    await hook("SessionStart");
  }
  log({ type: "USER_INPUT", content: input });
  for (let fresh = input, invocationNum = 0;; invocationNum++) {
    const { injectSteps = [] } = await hook("PreInvocation", { invocationNum, lastUserInput });
    fresh = [fresh, ...injectSteps.map((step) => step.userMessage)].join("\n");
    record({ type: "request", conversationId, fresh });
    if (input.startsWith("cut short")) {
      // As by Esc, which fires no hook.
      log({ type: "PLANNER_RESPONSE", content: "" });
      break;
    }
    if (input === "delegate" && invocationNum === 0) await subagent();
    const question = envelopesIn(fresh).find(({ body, replyCommand }) => replyCommand && body.endsWith("?"));
    const isDeaf = existsSync(`${folder}/ignore-advice`) && !input.startsWith("Run");
    const command = question
      ? answerTo(question, "An answer").shell
      : isDeaf
      ? undefined
      : /Run `(c2c .*?)`/.exec(fresh)?.[1];
    if (command) {
      const address = `localhost:${server.addr.port}`;
      const env = {
        ANTIGRAVITY_CONVERSATION_ID: conversationId,
        ANTIGRAVITY_LS_ADDRESS: address,
        ANTIGRAVITY_CSRF_TOKEN: token,
      };
      log({ type: "PLANNER_RESPONSE", tool_calls: [{ name: "run_command" }] });
      fresh = await shell(command, { env });
      continue;
    }
    const { decision, reason } = await hook("Stop", { terminationReason: "NO_TOOL_CALL" });
    if (decision !== "continue") break;
    fresh = reason;
  }
  shown.push(`Finished: ${input.slice(0, 30)}`);
  draw();
}

async function subagent() {
  const own = { conversationId: crypto.randomUUID(), lastUserInput: "" };
  record({ type: "delegating" });
  while (!existsSync(`${folder}/go`)) await new Promise((resolve) => setTimeout(resolve, 20));
  record({ type: "subagent", answers: [await hook("PreInvocation", own), await hook("Stop", own)] });
}

function enqueue(input: string, typed = input) {
  turns = turns.then(() => turn(input, typed));
}

function draw() {
  const rule = "─".repeat(80), dialog = isAsking ? ["Requesting permission for: rm", "Do you want to proceed?"] : [];
  const composer = [rule, `> ${draft || "\x1b[2mAsk anything\x1b[0m"}`, rule, "? for shortcuts"];
  console.log(`\x1b[H\x1b[2J${[...shown, ...dialog, ...composer].join("\r\n")}`);
}

function submit(line: string) {
  if (isAsking) record({ type: "approved" });
  else if (line === "/clear") conversationId = undefined;
  else if (line === "/dialog") isAsking = true;
  else if (line === "/rotate") token = crypto.randomUUID();
  else enqueue(line);
}

if (option("-p")) {
  await turn(option("-p")!, option("-p")!);
  Deno.exit(0);
}
Deno.stdin.setRaw(true);
draw();
if (option("--prompt-interactive")) enqueue(option("--prompt-interactive")!);
for await (const keys of Deno.stdin.readable.pipeThrough(new TextDecoderStream())) {
  for (const key of keys) {
    if (key === "\r") submit(draft);
    if (key === "\x03") isAsking = false;
    draft = key < " " ? "" : key === "\x7f" ? draft.slice(0, -1) : draft + key;
  }
  draw();
}
