import { join } from "node:path";
import type { World } from "../support/world.ts";

// It answers from files beside it, and draws the draft where the screen has an @.
const PROGRAM = `#!/bin/sh
cd "$(dirname "$0")"
[ "$3" = w1:p2 ] || { echo '{"error":{"code":"not_found"}}' >&2; exit 1; }
case "$1 $2" in
  "agent get") printf '{"result":{"agent":{"agent":"%s","agent_status":"%s"}}}' "$(cat agent)" "$(cat status)" ;;
  "pane read") sed "s/@/$(cat draft)/" screen ;;
  "pane send-text") printf %s "$4" >>draft; cat intruder >>draft ;;
  "pane send-keys") echo "$4: $(cat draft)" >>keys; : >draft ;;
  *) exit 2 ;;
esac
`;

/** A stand-in for herdr that follows its documentation, with one agent in one pane. */
export class Herdr {
  readonly env: Record<string, string>;
  readonly #folder: string;

  constructor(world: World, agent: string, screen = "╭────╮\n│ > @ │\n╰────╯\n") {
    this.#folder = Deno.makeTempDirSync({ dir: world.dir });
    this.env = { HERDR_PANE_ID: "w1:p2", HERDR_BIN_PATH: join(this.#folder, "herdr") };
    Deno.writeTextFileSync(this.env.HERDR_BIN_PATH!, PROGRAM, { mode: 0o755 });
    this.set({ agent, screen, status: "idle", draft: "", keys: "", intruder: "" });
  }

  /** `intruder` is what a person types right after c2c's line. */
  set(state: Partial<Record<"agent" | "screen" | "status" | "draft" | "keys" | "intruder", string>>) {
    for (const [name, text] of Object.entries(state)) Deno.writeTextFileSync(join(this.#folder, name), text);
  }

  /** The unsent text, or each key that was pressed with what the composer then held. */
  get(name: "draft" | "keys"): string {
    return Deno.readTextFileSync(join(this.#folder, name));
  }
}
