// Within single quotes, fish takes a backslash for an escape if a quote or another backslash follows it.
const UNQUOTABLE = /'|\\(?=['\\]|$)/g;

/** Writes words as a command in which each stays one literal word, for a POSIX shell and for fish. */
export function shellCommand(words: readonly string[]): string {
  return words.map((word) =>
    /^[\w@%+:,./-][\w@%+=:,./-]*$/.test(word) ? word : `'${word.replace(UNQUOTABLE, "'\\$&'")}'`
  )
    .join(" ");
}
