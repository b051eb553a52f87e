import { processField } from "../platform/processes.ts";

const POP_KEYBOARD_MODES = "\x1b[<99u";
const RESET = [
  "\x1b[?2026l", // Output that is held back for one update.
  POP_KEYBOARD_MODES, // Each of the two screens has its own.
  // Leaving the alternate screen moves the cursor of a terminal that was not on it, so it is entered first.
  "\x1b[?1049h\x1b[?1049l",
  POP_KEYBOARD_MODES,
  "\x1b[>4m\x1b[?1l\x1b>", // Other encodings of keys.
  ...[1000, 1002, 1003, 1005, 1006, 1015, 1016].map((mode) => `\x1b[?${mode}l`), // Mouse reports.
  "\x1b[?1004l\x1b[?2031l\x1b[?2048l", // Reports of focus, theme and size.
  "\x1b[?2004l", // Bracketed paste.
  "\x1b7\x1b[r\x1b8", // The scrolling region, whose reset moves the cursor.
  "\x1b[?7h\x1b[?25h\x1b[0m", // Wrapping, the cursor and colours.
].join("");

/** Saves the terminal's modes, and returns a function that puts the terminal right, since a killed client cannot. */
export function saveTerminal(): () => void {
  const modes = Deno.stdin.isTerminal() ? stty("-g") : "";
  const hasScreen = Deno.stdout.isTerminal() && Deno.env.get("TERM") !== "dumb";
  return () => {
    // From the background the terminal is somebody else's, and setting its modes would suspend this process.
    if (!(modes || hasScreen) || !processField(Deno.pid, "state").includes("+")) return;
    try {
      if (hasScreen) Deno.stdout.writeSync(new TextEncoder().encode(RESET));
    } catch {
      return; // The terminal has been closed.
    }
    if (modes) stty(modes);
  };
}

function stty(argument: string): string {
  try {
    const { stdout } = new Deno.Command("stty", { args: [argument], stdin: "inherit", stderr: "null" }).outputSync();
    return new TextDecoder().decode(stdout).trim();
  } catch {
    return ""; // It is missing, or a sandbox refuses it.
  }
}
