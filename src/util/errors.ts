/** A failure that the user can act on. Its message names the cause and the next step. */
export class UserError extends Error {
  readonly exitCode: number = 1;
  /** What `--json` prints on stdout, for the commands whose callers read a failure there. */
  readonly json?: object;

  constructor(message: string, options: { cause?: unknown; json?: object } = {}) {
    super(message, { cause: options.cause });
    this.json = options.json;
  }
}

/** Arguments that parse but make no sense together. */
export class BadCombination extends UserError {
  override readonly exitCode: number = 2;
}

/** A command line that does not parse. */
export class UsageError extends UserError {
  override readonly exitCode: number = 124;
}

/** The text of anything thrown. */
export function messageOf(error: unknown): string {
  return error instanceof Error ? error.message : String(error);
}

/** Runs `action`, and gives `undefined` if what it wanted does not exist. */
export function unlessMissing<T>(action: () => T): T | undefined {
  // Deno takes over half a millisecond to format a stack in the bundle, and a hook meets some twenty missing files.
  const { stackTraceLimit } = Error;
  Error.stackTraceLimit = 0;
  try {
    return action();
  } catch (error) {
    if (error instanceof Deno.errors.NotFound) return undefined;
    throw error;
  } finally {
    Error.stackTraceLimit = stackTraceLimit;
  }
}
