import process from "node:process";
import { Link, type Listener, type Settings } from "../attach/link.ts";
import type { Context, Pi } from "./api.ts";
import { registerCommands } from "./commands.ts";
import { isStale, MailCarrier, showMailBriefly } from "./delivery.ts";

/** What outlives one run of the extension: pi runs it anew on /new, /resume and /reload, and for each subagent. */
interface Shared {
  /** The environment that pi was started in, before this extension added to it. */
  env: Record<string, string | undefined>;
  /** The link of the session that the person works in. */
  main?: Link;
  /** The person's session is being replaced, and the next one takes its link over. */
  isHandingOver?: boolean;
}

/** The session that one run of the extension serves. */
interface Joined {
  link: Link;
  delivery: MailCarrier;
  isMain: boolean;
}

const SHARED = Symbol.for("c2c.pi");
const PUBLIC_EXTENSION_TOOLS = "c2c_pi_";
const STALE_CHECK_MS = 1000;
const DEAF: Listener = { wake() {}, warn() {} };

/** The function that pi loads. */
export function extension(settings: Settings): (pi: Pi) => Promise<void> {
  return async (pi) => {
    const shared = (globalThis as { [SHARED]?: Shared })[SHARED] ??= { env: { ...process.env } };
    if (shared.env.C2C_PI_ENABLED === "0") return;
    let joined: Joined | undefined;
    await showMailBriefly(pi);

    pi.on("session_start", async ({ reason }, context) => {
      if (joined) return;
      const isSubagent = shared.main !== undefined && !(shared.isHandingOver && reason !== "startup");
      // Two extensions on one inbox would compete for its mail.
      if (!pi.getAllTools().some(({ name }) => name.startsWith(PUBLIC_EXTENSION_TOOLS))) {
        joined = await join(pi, { context, settings, shared, isMain: !isSubagent });
      } else if (!isSubagent) {
        await shared.main?.close();
        shared.main = undefined;
      }
    });
    pi.on("session_shutdown", async ({ reason }) => {
      if (!joined) return;
      const { link, delivery, isMain } = joined;
      joined = undefined;
      delivery.stop();
      link.listener = DEAF;
      if (isMain && reason !== "quit") return void (shared.isHandingOver = true);
      if (isMain) shared.main = undefined;
      await link.close();
    });

    pi.on("input", ({ source, text }) => joined?.delivery.input(source, text));
    pi.on("before_agent_start", async ({ systemPrompt }) => {
      const identity = joined?.link.identity;
      return identity &&
        { systemPrompt: `${systemPrompt}\n\n${identity.introduction}`, message: await joined?.delivery.begin() };
    });
    pi.on("message_start", ({ message: { role, stopReason } }) => {
      // pi also starts a message for a request that failed, or was stopped, before any answer.
      if (role === "assistant" && stopReason !== "error" && stopReason !== "aborted") joined?.delivery.settle();
    });
    pi.on("turn_end", ({ toolResults, message }) => {
      return toolResults.length > 0 ? joined?.delivery.afterTools() : joined?.delivery.noteAnswer(message.content);
    });
    pi.on(
      "message_end",
      ({ message }) => message.role === "assistant" ? joined?.delivery.noteRequest(message) : undefined,
    );
    pi.on("agent_settled", ({ aborted }) => joined?.delivery.end({ aborted }));
    pi.on("ui_prompt_start", () => joined?.delivery.noteDialog(true));
    pi.on("ui_prompt_end", () => joined?.delivery.noteDialog(false));
    pi.on("session_compact", async () => void await joined?.link.attempt("compacted"));
  };
}

async function join(
  pi: Pi,
  { context, settings, shared, isMain }: { context: Context; settings: Settings; shared: Shared; isMain: boolean },
): Promise<Joined> {
  const { env } = shared;
  const { cwd, hasUI, ui } = context;
  const nativeId = context.sessionManager.getSessionId();
  const link = (isMain && shared.main) || new Link({ client: "pi", settings, cwd, env, listener: DEAF });
  const delivery = new MailCarrier(pi, { link, context });
  const listener: Listener = {
    wake() {},
    renamed: ({ alias }) => isStale(context) || ui.setStatus("c2c", `c2c: ${alias}`),
    warn: (text) => isStale(context) || ui.notify(text, "warning"),
  };
  link.listener = listener;
  // A subagent may also be a pi of its own, with no interface, that inherits its parent's variables.
  const inherited = !hasUI && env.PI_SESSION_ID ? `pi-${env.PI_SESSION_ID}` : undefined;
  const parent_session_id = isMain ? inherited : shared.main?.identity?.session_id;
  if (isMain) Object.assign(shared, { main: link, isHandingOver: false });
  else closeOnceStale(link, context);

  const alias = env.C2C_PI_ALIAS || undefined;
  const identity = await link.start({ session_id: `pi-${nativeId}`, alias, parent_session_id, passing: !hasUI });
  if (isMain) {
    // pi tells its id to the model's shell only, and not to the person's `!` commands.
    Object.assign(process.env, identity?.shell_env, { PI_SESSION_ID: nativeId });
    registerCommands(pi, { link, settings });
  }
  if (isMain && hasUI) await link.joinRooms(env.C2C_PI_AUTO_JOIN_ROOMS);
  await registerTools(pi, link);
  // `pi -p` ends with its one turn. A wake that throws has found the session gone, and c2c offers its mail again.
  if (hasUI || !isMain) listener.wake = () => void delivery.wake().catch(() => link.attempt("idle"));
  return { link, delivery, isMain };
}

async function registerTools(pi: Pi, link: Link): Promise<void> {
  for (const { name, description, input_schema } of await link.tools()) {
    pi.registerTool({
      name: `c2c_${name}`,
      label: `c2c ${name}`,
      description,
      parameters: input_schema,
      execute: async (_, args, signal) => ({
        content: [{ type: "text", text: await link.runTool(name, args, signal) }],
        details: {},
      }),
    });
  }
}

/** Closes a link once its session is gone, since a subagent's session may be disposed of with no event. */
function closeOnceStale(link: Link, context: Context): void {
  const timer = setInterval(() => {
    if (!isStale(context)) return;
    clearInterval(timer);
    link.close();
  }, STALE_CHECK_MS);
  timer.unref();
}
