import { hasReceiver } from "../../identity/liveness.ts";
import { exists } from "../../platform/files.ts";
import { withoutProxyForLoopback } from "../../platform/http_client.ts";
import { outputOf } from "../../platform/run_program.ts";
import type { DeliveryMode, InstanceView, Launch, Launcher, LaunchRequest } from "../../supervisor/launcher.ts";
import { messageOf, UserError } from "../../util/errors.ts";
import { sha256Hex } from "../../util/hash.ts";
import { quoted } from "../../util/names.ts";
import { AppServer, AppServerError } from "./app_server.ts";
import { codexFolder, rulesFile } from "./folder.ts";
import { BYPASS, grantOverrides, loadWithPermissions, splitPermissions } from "./grants.ts";
import { attend } from "./managed.ts";
import { NO_THREAD } from "./state.ts";
import { isQueueHelp, OLDEST_WITH_QUEUE } from "./version.ts";

const TOKEN_VARIABLE = "C2C_CODEX_AUTH_TOKEN";
const CHOOSES_A_THREAD = /^(resume|fork)$/;
const START_TIMEOUT_MS = 30_000;

/** Runs Codex's own terminal interface on an app-server that only it and c2c can reach. */
export const launcher: Launcher = {
  program: "codex",
  flags: {
    yolo: { help: "Run with no approvals and no sandbox" },
    "thread-id": { value: "ID", help: "Go on with this Codex thread" },
  },
  grants: {
    trust: "loads the folder's own config, and lets its sandbox write there, for this run",
    edits: "edits and runs commands in its sandbox, which writes its folder but not .git",
  },
  prepare,
  describe,
};

async function prepare(given: LaunchRequest): Promise<Launch> {
  const { context, program, env, flags, resume, repeatsArgs, isRestart } = given;
  const own = repeatsArgs && resume?.nativeId ? withoutThreadChoice(given.args) : given.args;
  const request = { ...given, args: [...grantOverrides(given), ...flags.yolo ? [BYPASS] : [], ...own] };
  request.remember({ app_server_status: "starting" });
  if (!exists(rulesFile(codexFolder(context.env)))) {
    request.note("Codex has no hooks of c2c's, so it must fetch its own mail: run `c2c install codex`");
  }
  // By a restart, the terminal may have gone on to another thread.
  const named = isRestart && resume?.nativeId ? undefined : flags["thread-id"] as string | undefined;
  if (named !== undefined && !/^\w[\w-]*$/.test(named)) {
    throw new UserError(`Cannot use the thread id ${quoted(named)}: give the one that Codex prints as it quits`);
  }
  const wanted = named ?? (CHOOSES_A_THREAD.test(own[0] ?? "") ? undefined : resume?.nativeId);
  if (!isQueueHelp(outputOf(program, { args: ["queue", "--help"], env }))) {
    return withHooksOnly(request, { wanted, why: `it is older than ${OLDEST_WITH_QUEUE}: upgrade it` });
  }

  // The server gets only the hash, so the commands that the model runs there never see the token.
  const token = crypto.randomUUID() + crypto.randomUUID();
  const auth = ["--ws-auth", "capability-token", "--ws-token-sha256", sha256Hex(token)];
  const { overrides, rest } = splitPermissions(request.args);
  const helper = request.startHelper([program, "app-server", "--listen", "ws://127.0.0.1:0", ...auth, ...overrides], {
    env: { C2C_MCP_CLIENT_PID: "" },
  });
  const url = (await helper.waitFor(/listening on: (ws:\/\/127\.0\.0\.1:\d+)\s/, START_TIMEOUT_MS))?.[1];
  const server = url ? await AppServer.connect({ url, token }).catch(unlessRefused) : undefined;
  if (!url || !server) {
    await helper.stop();
    const stderrTail = helper.output().trim().split("\n").at(-1);
    return withHooksOnly(request, {
      wanted,
      why: `its app-server did not start${stderrTail ? `: ${stderrTail}` : ""}`,
    });
  }
  request.signal.addEventListener("abort", () => server[Symbol.dispose]());

  // A thread is stored only once it has had a turn.
  const thread = wanted === undefined ? undefined : await server.thread(wanted).catch(unlessRefused);
  if (named !== undefined && !thread) {
    throw new UserError(`Codex has no thread ${quoted(named)}: \`codex resume\` lists those that it has`);
  }
  const attending = await attend(request, server);
  if (overrides.length > 0) request.remember({ had_overrides: "1" });
  if (thread && (overrides.length > 0 || resume?.state.had_overrides)) {
    await loadWithPermissions(server, { threadId: thread.id, request }).catch((cause) => {
      throw new UserError(
        `Cannot resume with this run's permissions. ${messageOf(cause)}. Try again, or run \`c2c new codex\``,
        { cause },
      );
    });
  }
  const args = thread || CHOOSES_A_THREAD.test(own[0] ?? "") ? rest : request.args;
  const remote = ["--remote", url, "--remote-auth-token-env", TOKEN_VARIABLE];
  return {
    args: argumentsOf({ ...request, args }, { threadId: thread?.id, connection: remote }),
    // The terminal would ask a proxy for its own server too.
    env: { [TOKEN_VARIABLE]: token, ...withoutProxyForLoopback(env) },
    ...attending,
  };
}

function withoutThreadChoice(args: readonly string[]): readonly string[] {
  if (!CHOOSES_A_THREAD.test(args[0] ?? "")) return args;
  return args.slice(args[1]?.startsWith("-") ? 1 : 2).filter((word) => word !== "--last" && word !== "--all");
}

function withHooksOnly(request: LaunchRequest, { wanted, why }: { wanted?: string; why: string }): Launch {
  request.note(`Codex gets its mail through hooks, which may not wake it, because ${why}`);
  request.remember({ app_server_status: "failed-startup" });
  // On the shared daemon, the hooks would not have this instance's variables.
  const hasDaemon = outputOf(request.program, { args: ["--help"], env: request.env })?.includes("--no-daemon");
  return { args: argumentsOf(request, { threadId: wanted, connection: hasDaemon ? ["--no-daemon"] : [] }) };
}

function argumentsOf(
  { args, model, prompt }: LaunchRequest,
  { threadId, connection }: { threadId?: string; connection: string[] },
): string[] {
  return [
    ...(threadId === undefined ? [] : ["resume", threadId]),
    ...connection,
    ...(model === undefined ? [] : [`--model=${model}`]),
    ...args,
    ...(prompt === undefined ? [] : ["--", prompt]),
  ];
}

function describe({ context, peer, state: { app_server_status } }: InstanceView): DeliveryMode {
  if (app_server_status === "online-attached") {
    const delivery_mode = peer.nativeId === null ? NO_THREAD : "app-server";
    return { delivery_mode, app_server_status };
  }
  if (!exists(rulesFile(codexFolder(context.env)))) return { delivery_mode: "unavailable", app_server_status };
  const wakes = app_server_status === "failed-startup" && hasReceiver(context.store, peer);
  return { delivery_mode: wakes ? "hooks+wake" : "hooks", app_server_status };
}

function unlessRefused(error: unknown): undefined {
  if (error instanceof AppServerError) return undefined;
  throw error;
}
