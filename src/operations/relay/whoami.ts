import { hostId } from "../../identity/host_id.ts";
import { relayFiles } from "../../relay/files.ts";
import { readIdentity } from "../../relay/identity.ts";
import { present } from "../fields.ts";
import type { Call } from "../operation.ts";
import { relayOf } from "./access.ts";
import { relayStanding } from "./standing.ts";

/** Who this machine is on a relay. */
export interface RelayIdentity extends ReturnType<typeof relayStanding> {
  configured: boolean;
  host_id: string;
  url?: string;
  public_key?: string;
  fingerprint?: string;
}

/** Who this machine is on a relay, from its files alone. */
export function relayIdentity(call: Call): RelayIdentity {
  const url = relayOf(call)?.url, identity = readIdentity(relayFiles(call).identity);
  return {
    configured: url !== undefined,
    host_id: hostId({ folder: call.roots.storeFolder }).host_id,
    ...present({ url, public_key: identity?.public_key, fingerprint: identity?.fingerprint }),
    ...relayStanding(call),
  };
}
