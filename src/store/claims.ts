import { now, type SqlBool, type Store } from "./store.ts";

/** One path, glob or name that an agent holds, or is queued for. */
export interface Claim {
  id: number;
  /** The targets of one call share it, and are granted together. It gives the order of the queue. */
  requestId: number;
  peerId: number;
  /** It is null for what the whole machine shares, such as a port. */
  brokerId: number | null;
  kind: "path" | "name";
  /** A name, or a path or glob relative to the repository. A folder ends in a slash. */
  target: string;
  state: "held" | "queued";
  /** When it was granted or, until then, asked for. */
  since: number;
  /** For how long it lasts once it is granted. */
  forSeconds: number | null;
  expiresAt: number | null;
  /** When the timers next have to look at it. */
  checkAt: number | null;
  /** Its holder has been told that somebody waits for it. */
  isWaiterTold: SqlBool;
  /** It is queued, and has been reported as getting nowhere. */
  isStallTold: SqlBool;
}

/** The claims in force and the queued requests that the agents of a broker can see, oldest first. */
export function claimsIn(store: Store, brokerId: number): Claim[] {
  return store.all<Claim>(
    "SELECT * FROM claims WHERE coalesce(brokerId, ?1) = ?1 AND (expiresAt ISNULL OR expiresAt > ?2) ORDER BY id",
    brokerId,
    now(),
  );
}
