import type { ScriptedModel } from "./model.ts";
import { Pane } from "./tmux.ts";

/** One client's TUI and the model behind it. */
export class Session extends Pane {
  constructor(pane: Pane, readonly model: ScriptedModel) {
    super(pane.tmux, pane.id, pane.pid);
  }

  /** Types one line, a prompt or a slash command, and sends it. */
  async submit(line: string) {
    await this.type(line);
    // An Enter that is read together with the text counts as part of a paste.
    await this.waitFor((screen) => this.shows(screen, line));
    await this.press("Enter");
  }

  /** Whether a line that was typed has reached the screen. */
  protected shows(screen: string, line: string) {
    return screen.includes(line);
  }
}

/** A TUI whose unsent text can be read from the screen. */
export abstract class SessionWithComposer extends Session {
  /** Matches the composer, and captures what is in it. */
  protected abstract readonly composer: RegExp;
  /** What the client itself draws in there. */
  protected readonly clutter: string[] = [];

  /** The unsent text in the composer, or any hint that an empty one shows. */
  async draft(): Promise<string> {
    return this.#draftIn(await this.waitFor(this.composer));
  }

  // The composer may wrap a line anywhere.
  protected override shows(screen: string, line: string) {
    return this.#draftIn(screen).replace(/\s/g, "").includes(line.replace(/\s/g, ""));
  }

  #draftIn(screen: string) {
    return this.clutter.reduce((text, part) => text.replaceAll(part, ""), this.composer.exec(screen)?.[1] ?? "").trim();
  }
}
