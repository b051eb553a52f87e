import { CLIENTS } from "../clients/mod.ts";
import { finishReply } from "../delivery/reply.ts";
import { keepServices } from "../delivery/status/services.ts";
import { Context } from "../identity/context.ts";
import { ensureSigchldHandler } from "../platform/children.ts";
import { preferStablePath } from "../platform/programs.ts";
import { isCalledAsMcpServer } from "../platform/self.ts";
import { messageOf, UserError } from "../util/errors.ts";
import { narrow } from "./access.ts";
import type { Command, Invocation } from "./command.ts";
import { subcommandsOf, withGroups } from "./groups.ts";
import { parseArguments, type Parsed } from "./parse.ts";
import { isSystemError, note, print, printJson } from "./streams.ts";
import type { Loader } from "./table.ts";

/** The commands that a program knows. The bundles of the hot commands know only their own. */
export interface CommandTable {
  files: readonly { words: readonly string[]; load: Loader }[];
  synonyms?: ReadonlyMap<string, readonly string[]>;
}

/** Runs one command line, and gives its exit code. */
export async function runCommandLine(argv: readonly string[], table: CommandTable): Promise<number> {
  let isJson = false;
  try {
    const isKnown = table.files.some(({ words }) => words.includes(argv[0]!)) ||
      Boolean(table.synonyms?.has(argv[0]!) && !argv[0]!.startsWith("-"));
    const isServer = argv === Deno.args && isCalledAsMcpServer({ mayBeSlow: !isKnown });
    const [first, ...rest] = isServer ? ["mcp", ...argv] : argv;
    if (first === undefined || (first === "--json" && rest.length === 0)) {
      const overview = (await import("./overview.ts")).overviewCommand(() => runCommandLine(["help"], table));
      return await invoke(overview, { flags: { json: isJson = first !== undefined }, operands: [] });
    }
    if (["help", "--help", "-h"].includes(first)) {
      if (rest.length > 0 && !rest[0]!.startsWith("-")) return await runCommandLine([...rest, "--help"], table);
      const { fullHelp, shortHelp } = await import("./help.ts");
      print(rest.includes("--all") || rest.includes("-a") ? await fullHelp(table) : shortHelp());
      return 0;
    }
    // Clients read a hook's exit code as an order, so it has a front end of its own that never fails.
    if (first === "hook" && !rest.includes("--help")) return await (await import("./hook.ts")).runHookCommand(rest);

    const { name, words, siblings } = await findCommand([...table.synonyms?.get(first) ?? [first], ...rest], table);
    const parsed = await parseArguments(siblings[name]!, { name, words });
    isJson = parsed.flags.json === true;
    if (!parsed.flags.help) return await invoke(siblings[name]!, parsed);
    print((await import("./help.ts")).helpFor(name, siblings));
    return 0;
  } catch (error) {
    return report(error, isJson);
  }
}

async function findCommand(
  [first = "", ...words]: readonly string[],
  { files, synonyms }: CommandTable,
): Promise<{ name: string; words: string[]; siblings: Record<string, Command> }> {
  const file = files.find(({ words }) => words.includes(first));
  if (!file) {
    const known = [...files.flatMap(({ words }) => words), ...synonyms?.keys() ?? []];
    throw (await import("./advice.ts")).unknownCommand(first, known, words);
  }
  const siblings = withGroups((await file.load()).default);
  for (let name = first;;) {
    const subcommands = subcommandsOf(name, siblings);
    // Options may come before the subcommand, so it is the first word that neither is an option nor follows an option.
    const isSubcommand = (word: string): boolean => subcommands.includes(`${name} ${word}`);
    const at = words.findIndex((word, index) =>
      isSubcommand(word) || word === "--" || (!word.startsWith("-") && !words[index - 1]?.startsWith("-"))
    );
    if (at >= 0 && isSubcommand(words[at]!)) name += ` ${words.splice(at, 1)}`;
    else if (at === 0 && subcommands.length > 0 && !siblings[name]!.operands && !siblings[name]!.loneOperand) {
      throw (await import("./advice.ts")).unknownCommand(`${name} ${words[0]}`, subcommands);
    } else return { name, words, siblings };
  }
}

async function invoke(command: Command, { flags, operands }: Parsed): Promise<number> {
  const call = new Context({
    clients: CLIENTS,
    note,
    root: flags["broker-root"] as string | undefined,
    crossRepo: flags["cross-repo"] === true,
    atTerminal: Deno.stdin.isTerminal() || Deno.stderr.isTerminal(),
    isTyped: Deno.stdin.isTerminal(),
    scriptName: flags.as as string | undefined,
  });
  const { access: declared = "mail" } = command;
  const access = typeof declared === "string" ? declared : declared(flags as Invocation["flags"]);
  // Only the commands that stay, or that write c2c's path into a file, can spare the time.
  if (access !== "mail" || command.isLongLived) preferStablePath(call.env, { thorough: command.recordsOwnPath });
  narrow(access, call);
  if (access === "mail") keepServices({ folder: call.roots.storeFolder });
  // Commands with `receiver` access skip this setup until they run a program, since hooks must start fast.
  else if (access !== "receiver") ensureSigchldHandler();
  for (const client of CLIENTS) await client.onCommand?.(call);
  if (call.roots.obsolete) {
    note(`warning: ignoring C2C_MCP_BROKER_ROOT=${call.roots.obsolete}, which is in the old layout: unset it`);
  }
  const isForPerson = (): boolean => !flags.json && Deno.stdout.isTerminal() && !call.shellClient;
  const reply: Invocation["reply"] = (result, render, view) => {
    const viewed = view && isForPerson() ? view(result) : [];
    const lines = flags.json || viewed.length > 0 ? viewed : [render(result)].flat();
    if (flags.json) printJson(result, 2);
    else if (lines.length > 0) print(lines.join("\n"));
    finishReply(call, { delivered: true });
  };
  const code = await command.run({ call, flags, operands, reply, isForPerson } as Invocation);
  call.beforeExit();
  return code ?? 0;
}

function report(error: unknown, isJson: boolean): number {
  if (error instanceof UserError) {
    if (isJson && error.json) printJson(error.json, 2);
    note(`error: ${error.message}`);
    return error.exitCode;
  }
  if (error instanceof Deno.errors.BrokenPipe) return 1; // The reader left; what it missed is still unread.
  if (isSystemError(error)) {
    note(`error: ${messageOf(error)}. Fix that, then retry`);
    return 1;
  }
  note(`error: a bug in c2c. Please report it with this text:\n${error instanceof Error ? error.stack : error}`);
  return 125;
}
