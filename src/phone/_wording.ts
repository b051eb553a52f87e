// c2c's errors and notices name commands for a terminal. A chat has commands of its own for some of them.
const IN_THE_CHAT: [RegExp, string][] = [
  [/run: c2c (?=delegate )/g, "send: /"],
  [/run: c2c send ALIAS 'TEXT'/g, "send: @ALIAS TEXT"],
  [/`c2c list( --global)?`/g, "/who"],
  [/`c2c send( TO TEXT)?`/g, "@ALIAS TEXT"],
  [/`c2c pause off --all`/g, "/resume"],
  [/`c2c history --json` shows the ids of your mail/g, "reply to the ask with /delegate ALIAS"],
  [/(use|answer it with) `c2c reply[^`]*`/g, "reply to it here"],
  [/`(c2c [^`]+)`/g, '"$1" at a terminal'],
];

/** Some of c2c's own text, with advice that a person who has only the chat can follow, or else told where to. */
export function inChatWords(text: string): string {
  return IN_THE_CHAT.reduce((result, [command, replacement]) => result.replace(command, replacement), text);
}
