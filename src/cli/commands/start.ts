import { CLIENTS } from "../../clients/mod.ts";
import { perform } from "../../operations/operation.ts";
import * as operations from "../../operations/setup/start.ts";
import { readText } from "../../platform/files.ts";
import type { LaunchFlag } from "../../supervisor/launcher.ts";
import { BadCombination, UsageError, UserError } from "../../util/errors.ts";
import { type Command, command, type Invocation } from "../command.ts";

// Upstream's way to name an instance from among the client's own arguments, for shell aliases that end in `--`.
const NAME_ARGUMENT = "--c2c:name";

const LAUNCH_FLAGS = {
  bin: { value: "PROGRAM", help: "The client's program, in place of the one on the PATH" },
  model: { value: "MODEL", also: ["-m"], help: "The model" },
  prompt: { value: "TEXT", also: ["--kickoff-prompt"], help: "A first prompt; a restart does not repeat it" },
  "prompt-file": { value: "FILE", also: ["--kickoff-prompt-file"], help: "The same, from a file" },
  "auto-join": { value: "ROOMS", help: "Rooms to join, with commas between" },
  "trust-folder": { help: "Do not have the client ask whether this folder is trusted" },
  "allow-edits": { help: "Let the client edit files in this folder without asking" },
  "reset-options": { help: "Keep no option of this name's last run" },
} as const;

const NAME_FLAGS = {
  name: { value: "NAME", also: ["-n"], help: "The instance's name; without one, it is made for you" },
  alias: { value: "ALIAS", help: "Its alias, if that is not to be its name" },
} as const;

/** The commands that start a client. They are made on demand, since each client adds options of its own. */
export async function startCommands(): Promise<Record<string, Command>> {
  const clientFlags: Record<string, LaunchFlag> = {};
  for (const { name, launcher } of CLIENTS) {
    for (const [long, flag] of Object.entries((await launcher?.())?.flags ?? {})) {
      clientFlags[long] = { ...flag, help: `${clientFlags[long]?.help.concat("; ") ?? ""}${name}: ${flag.help}` };
    }
  }
  const launchInput = (invocation: Invocation<typeof LAUNCH_FLAGS>) => inputOf(invocation, Object.keys(clientFlags));
  const starter = (summary: string, isAlwaysNew: boolean): Command =>
    command({
      summary,
      operands: "CLIENT [ARGUMENTS...]",
      flags: {
        ...NAME_FLAGS,
        "new-session": { help: "Begin a new conversation, even if this name has had one" },
        ...LAUNCH_FLAGS,
        ...clientFlags as Record<never, never>,
      },
      examples: ["c2c start CLIENT -n reviewer -- ITS OWN ARGUMENTS"],
      access: "open",
      async run(invocation) {
        const { call, flags, operands } = invocation;
        const { name = flags.name, args } = takeName(operands.slice(1));
        const new_session = isAlwaysNew || flags["new-session"];
        const input = { ...await launchInput(invocation), name, alias: flags.alias, args, new_session };
        return perform(call, operations.start, input);
      },
    });
  const resume = command({
    summary: "Run a stopped instance again, in its folder and with its conversation and options",
    operands: "CLIENT ALIAS [ARGUMENTS...]",
    flags: { ...LAUNCH_FLAGS, ...clientFlags as Record<never, never> },
    access: "open",
    async run(invocation) {
      const [, name, ...args] = invocation.operands;
      return perform(invocation.call, operations.resume, { ...await launchInput(invocation), name: name!, args });
    },
  });
  return {
    start: starter("Run a client here under a name, so that it can be stopped and restarted", false),
    new: starter("The same, always with a new conversation", true),
    resume,
  };
}

interface LaunchInput {
  client: string;
  bin?: string;
  model?: string;
  prompt?: string;
  auto_join?: string;
  trust_folder?: boolean;
  allow_edits?: boolean;
  reset_options?: boolean;
  flags: Record<string, string | boolean | undefined>;
}

async function inputOf(
  { call, flags, operands }: Invocation<typeof LAUNCH_FLAGS>,
  clientFlags: string[],
): Promise<LaunchInput> {
  const { client, launcher } = await operations.launcherOf(call, operands[0]!);
  const given: LaunchInput["flags"] = flags, own = Object.keys(launcher.flags ?? {});
  const foreign = clientFlags.find((long) => given[long] && !own.includes(long));
  if (foreign) throw new UsageError(`--${foreign} is not for ${client.title}. Its own options go after --`);
  return {
    client: client.name,
    bin: flags.bin,
    model: flags.model,
    prompt: promptOf(flags.prompt, flags["prompt-file"]),
    auto_join: flags["auto-join"],
    trust_folder: flags["trust-folder"],
    allow_edits: flags["allow-edits"],
    reset_options: flags["reset-options"],
    flags: Object.fromEntries(own.map((long) => [long, given[long]])),
  };
}

function promptOf(text: string | undefined, file: string | undefined): string | undefined {
  if (file === undefined) return text;
  if (text !== undefined) throw new BadCombination("Give --prompt or --prompt-file, and not both");
  const saved = readText(file);
  if (saved === undefined) throw new UserError(`Cannot read the prompt from "${file}": there is no such file`);
  return saved.replaceAll("\r\n", "\n").trim() || undefined;
}

function takeName(words: string[]): { name?: string; args: string[] } {
  const at = words.findIndex((word) => word === NAME_ARGUMENT || word.startsWith(`${NAME_ARGUMENT}=`));
  if (at < 0) return { args: words };
  const isJoined = words[at] !== NAME_ARGUMENT;
  const name = isJoined ? words[at]!.slice(NAME_ARGUMENT.length + 1) : words[at + 1];
  if (!name) throw new UsageError(`${NAME_ARGUMENT} needs a name after it`);
  return { name, args: words.toSpliced(at, isJoined ? 1 : 2) };
}
