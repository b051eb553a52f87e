/** Writes words as a POSIX shell command in which each stays one literal word. */
export function shellCommand(words: readonly string[]): string {
  return words.map((word) => /^[\w@%+:,./-][\w@%+=:,./-]*$/.test(word) ? word : `'${word.replaceAll("'", `'\\''`)}'`)
    .join(" ");
}
