import { dirname, join } from "node:path";
import { ClaudeRig } from "../rig/claude.ts";
import { ClineRig } from "../rig/cline.ts";
import { CodexRig } from "../rig/codex.ts";
import { CopilotRig } from "../rig/copilot.ts";
import { GeminiRig } from "../rig/gemini.ts";
import { GOOGLE_MODEL } from "../rig/google.ts";
import { GrokRig } from "../rig/grok.ts";
import { HermesRig } from "../rig/hermes.ts";
import { KiloRig } from "../rig/kilo.ts";
import { KimiRig } from "../rig/kimi.ts";
import type { ScriptedModel, ToolCall } from "../rig/model.ts";
import { toolPath } from "../rig/needs.ts";
import { OpenCodeRig } from "../rig/opencode.ts";
import { PiRig } from "../rig/pi.ts";
import { QwenRig } from "../rig/qwen.ts";
import type { World } from "../support/world.ts";

/** A real client that is ready to be spawned against a scripted model. It trusts no folder but the home. */
export interface HeadlessRig {
  model: ScriptedModel;
  env: Record<string, string>;
  /** The call of its own tool that makes a file. */
  write(path: string, content: string): ToolCall;
}

const RIGS: Record<string, (world: World) => HeadlessRig | Promise<HeadlessRig>> = {
  async claude(world) {
    const rig = new ClaudeRig(world);
    rig.mergeSettings({ permissions: { defaultMode: "default" } });
    const { model, env } = await rig.prepare({ env: { CLAUDE_CODE_MAX_RETRIES: "0" } });
    return { model, env, write: (file_path, content) => ({ tool: "Write", input: { file_path, content } }) };
  },
  codex(world) {
    const { model, env } = new CodexRig(world, { project: world.home });
    return { model, env, write: (path, content) => ({ shell: `printf %s '${content}' >'${path}'` }) };
  },
  opencode(world) {
    const { model, env } = new OpenCodeRig(world).prepare({});
    return { model, env, write: (filePath, content) => ({ tool: "write", input: { filePath, content } }) };
  },
  kilo(world) {
    const { model, env } = new KiloRig(world).prepare({});
    return { model, env, write: (filePath, content) => ({ tool: "write", input: { filePath, content } }) };
  },
  cline(world) {
    const { model, env } = new ClineRig(world).prepare({});
    return { model, env, write: (path, new_text) => ({ tool: "editor", input: { path, new_text } }) };
  },
  pi(world) {
    const { model, env } = new PiRig(world).prepare({});
    return { model, env, write: (path, content) => ({ tool: "write", input: { path, content } }) };
  },
  kimi(world) {
    const { model, env } = new KimiRig(world).prepare({});
    return { model, env, write: (path, content) => ({ tool: "Write", input: { path, content } }) };
  },
  grok(world) {
    const { model, env } = new GrokRig(world).prepare({});
    return { model, env, write: (file_path, content) => ({ tool: "write", input: { file_path, content } }) };
  },
  gemini(world) {
    const { model, env: { GEMINI_CLI_TRUST_WORKSPACE: _, ...env } } = new GeminiRig(world).prepare({});
    return {
      model,
      env: { ...env, GEMINI_MODEL: GOOGLE_MODEL },
      write: (file_path, content) => ({ tool: "write_file", input: { file_path, content } }),
    };
  },
  copilot(world) {
    const { model, env } = new CopilotRig(world).prepare({});
    return { model, env, write: (path, file_text) => ({ tool: "create", input: { path, file_text } }) };
  },
  qwen(world) {
    const { model, env } = new QwenRig(world).prepare({});
    return { model, env, write: (file_path, content) => ({ tool: "write_file", input: { file_path, content } }) };
  },
  hermes(world) {
    const { model, env } = new HermesRig(world).prepare({});
    return { model, env, write: (path, content) => ({ tool: "write_file", input: { path, content } }) };
  },
};

/** Sets a client up, with its program on the PATH that it gives. */
export async function headlessRig(world: World, client): Promise<HeadlessRig> {
  const rig = await RIGS[client](world), bin = join(world.dir, `${client}-job-bin`);
  Deno.mkdirSync(bin);
  Deno.symlinkSync(toolPath(client), join(bin, client));
  return { ...rig, env: { ...rig.env, PATH: `${bin}:${dirname(toolPath("node"))}:${world.env.PATH}` } };
}
