/** A pane's text with SGR attributes and whether a person is using it, or the reason why it must get no keys. */
export type Look = { capture: string; isInUse?: boolean } | { obstacle: string };

/** One pane of a terminal multiplexer, which an agent is thought to run in. */
export interface Terminal {
  /** The multiplexer's name. */
  name: string;
  look(): Promise<Look>;
  /** Puts one line into the pane without sending it. */
  paste(line: string): Promise<void>;
  press(key: "enter" | "backspace", times?: number): Promise<void>;
}
