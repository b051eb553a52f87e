import { put } from "../attach/files.ts";
import type { World } from "../support/world.ts";
import { OpenCodeRig } from "./opencode.ts";
import type { RigOptions } from "./rig.ts";
import type { Tmux } from "./tmux.ts";

const OFFLINE = { KILO_TELEMETRY_LEVEL: "off", KILO_DISABLE_PRESENCE: "1", KILO_DISABLE_SESSION_INGEST: "1" };

/** Real Kilo processes. Kilo is a fork of OpenCode, with the same options and screen. */
export class KiloRig extends OpenCodeRig {
  protected override readonly flavor = "kilo";

  constructor(world: World, tmux?: Tmux) {
    super(world, tmux);
    // Its animations take more of the processor than all else that it does.
    put(`${world.home}/.local/state/kilo/kv.json`, JSON.stringify({ animations_enabled: false }));
  }

  override prepare(options: RigOptions) {
    return super.prepare({ ...options, env: { ...OFFLINE, ...options.env } });
  }
}
