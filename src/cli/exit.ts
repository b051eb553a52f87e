/** Ends the process with a command's exit code. Do not await it: bundled code that loads later would wait for ever. */
export async function exitWith(command: Promise<number>): Promise<never> {
  const code = await command;
  // Deno saves its compiled code for the next start only once its event loop has turned, and this turns it.
  await Deno.stdout.write(new Uint8Array()).catch(() => {});
  Deno.exit(code);
}
