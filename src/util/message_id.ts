/** How many characters a {@link shortId} has. */
export const SHORT_ID_LENGTH = 8;

/** A random UUID that starts with decimal digits, which cost a model half as many tokens as hexadecimal ones. */
export function newMessageId(): string {
  const lowest = 10 ** (SHORT_ID_LENGTH - 1);
  return `${lowest + Math.floor(Math.random() * 9 * lowest)}${crypto.randomUUID().slice(SHORT_ID_LENGTH)}`;
}

/** As much of an id as a command needs. Only a random id is cut, since the ids of one schedule all start alike. */
export function shortId(id: string): string {
  return /^[\da-f]{8}-[\da-f]{4}-4/.test(id) ? id.slice(0, SHORT_ID_LENGTH) : id;
}
