import type { Call } from "../operations/operation.ts";
import type { Access } from "./access.ts";

/** An option of a command. With `value` it takes one; without, it is a switch. */
export interface Option {
  help: string;
  /** The value's name in the help. */
  value?: string;
  repeats?: true;
  /** Other spellings, with their dashes. */
  also?: readonly string[];
}

/** A command's options, by their long names. */
export type Flags = Record<string, Option>;

/** What was given for each option. */
export type FlagValues<Declared extends Flags> = {
  [Name in keyof Declared]: Declared[Name] extends { repeats: true } ? string[]
    : Declared[Name] extends { value: string } ? string | undefined
    : boolean;
};

/** One run of a command. */
export interface Invocation<Declared extends Flags = Flags> {
  call: Call;
  flags: FlagValues<Declared & typeof COMMON_FLAGS>;
  operands: string[];
  /**
   * Prints a result, as JSON or as the lines that `render` makes of it, then settles the mail in it. Where a person
   * reads it, `view` takes the place of `render`, unless it has nothing to show.
   */
  reply<Result>(
    result: Result,
    render: (result: Result) => string | string[],
    view?: (result: Result) => string[],
  ): void;
  /** Whether text goes to a terminal that is no agent's shell. */
  isForPerson(): boolean;
}

/** A subcommand: it turns flags into an operation's input, and the result into text. It holds no rules. */
export interface Command<Declared extends Flags = Flags> {
  summary: string;
  /** Its operands as the help shows them, from which their number is checked: `TO [MESSAGE...]`. */
  operands?: string;
  flags?: Declared;
  /** The option that an alias stands for when it is the only operand, which the help does not show. */
  loneOperand?: string;
  examples?: readonly string[];
  /** It only leads to its subcommands. */
  isGroup?: true;
  /** It goes on running, and so must notice an upgrade. */
  isLongLived?: true;
  /** It writes c2c's path into clients' settings, or judges the path that is there. */
  recordsOwnPath?: true;
  /** By default, `mail`. */
  access?: Access | ((flags: FlagValues<Declared>) => Access);
  /** Gives the exit code, if that is not 0. */
  run(invocation: Invocation<Declared>): void | number | Promise<void | number>;
}

/** What every command takes. */
export const COMMON_FLAGS = {
  json: { also: ["-j"], help: "Print one JSON document" },
  "cross-repo": { help: "Use the machine-wide broker, not this repository's" },
  help: { also: ["-h"], help: "Show this help" },
} as const;

/** For the commands that take a broker's folder. */
export const BROKER_ROOT_FLAG = {
  "broker-root": { value: "DIR", also: ["--root"], help: "Use the broker in this folder" },
} as const;

/** Declares a command, inferring the types of its flags. */
export function command<const Declared extends Flags = Record<never, never>>(definition: Command<Declared>): Command {
  return definition as unknown as Command;
}
