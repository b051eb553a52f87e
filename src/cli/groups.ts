import { UsageError } from "../util/errors.ts";
import type { Command } from "./command.ts";

/** The names that are one word longer than `name`. */
export function subcommandsOf(name: string, commands: Record<string, Command>): string[] {
  return Object.keys(commands).filter((other) => other.startsWith(`${name} `) && !other.includes(" ", name.length + 1));
}

/** A command that does nothing but lead to its subcommands. */
export function group(name: string, summary: string): Command {
  return {
    summary,
    isGroup: true,
    run() {
      throw new UsageError(`\`c2c ${name}\` needs a command: \`c2c ${name} --help\` lists them`);
    },
  };
}

/** Adds the groups that longer names imply, such as `relay dm` for `relay dm send`. */
export function withGroups(commands: Record<string, Command>): Record<string, Command> {
  const all: Record<string, Command> = {};
  for (const [name, command] of Object.entries(commands)) {
    for (let end = name.indexOf(" "); end > 0; end = name.indexOf(" ", end + 1)) {
      const parent = name.slice(0, end);
      all[parent] ??= commands[parent] ?? group(parent, `The commands of \`c2c ${parent}\``);
    }
    all[name] = command;
  }
  return all;
}
