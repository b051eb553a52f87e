// Spellings that the help leaves out, but that have one clear meaning. They are tried only on a line that does not
// parse without them, so they cost other lines nothing and cannot change what those mean.
import type { Command, Flags } from "./command.ts";
import type { Parsed } from "./parse.ts";

const TEXT = { value: "TEXT", repeats: true, help: "" } as const;

/** Options that stand for an operand, with the placeholders of the operands that they fit. */
const OPERAND_OPTIONS: Record<string, Flags[string] & { fits: readonly string[] }> = {
  id: { ...TEXT, fits: ["ID"] },
  to: { ...TEXT, also: ["--recipient"], fits: ["TO", "RECIPIENT"] },
  room: { ...TEXT, fits: ["ROOM"] },
  message: { ...TEXT, also: ["-m", "--msg", "--text", "--body", "--content", "--reason"], fits: ["MESSAGE", "TEXT"] },
};

/** The options that a command takes in place of its operands. */
export function guessedFlags(command: Command): Flags {
  const placeholders = placeholdersOf(command);
  return Object.fromEntries(
    Object.entries(OPERAND_OPTIONS).filter(([long, { fits }]) =>
      !command.flags?.[long] && fits.some((placeholder) => placeholders.includes(placeholder))
    ),
  );
}

/** Puts the values of {@link guessedFlags} among the operands. Gives what is wrong, if they have no clear place. */
export function placeGuesses(command: Command, { flags, operands }: Parsed): string | undefined {
  const guessed = Object.keys(guessedFlags(command));
  for (const [at, placeholder] of placeholdersOf(command).entries()) {
    const long = guessed.find((long) => OPERAND_OPTIONS[long]!.fits.includes(placeholder));
    const values = long ? flags[long] as string[] : [];
    if (values.length === 0) continue;
    const isText = long === "message", hasSession = flags.session !== undefined, place = hasSession ? at - 1 : at;
    if (long === "to" && hasSession) return "Give --to or --session, and not both";
    if (operands.length < place) return `${placeholdersOf(command)[operands.length]} is missing`;
    if (isText && operands.length > place) return "Give the text once, as one quoted argument";
    if (values.length > 1 && !isText && long !== "to") return `Give --${long} once`;
    operands.splice(place, 0, values.join(isText ? "\n\n" : ","));
  }
}

function placeholdersOf({ operands = "" }: Command): string[] {
  return operands.match(/\w+/g) ?? [];
}
