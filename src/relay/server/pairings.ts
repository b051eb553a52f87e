// The routes by which two machines pair. The relay never learns the pairing code, so it can neither read nor alter the
// sealed cards that they exchange.
import { Hono } from "hono";
import * as v from "../../util/schema.ts";
import type { RelayStorage } from "../storage/storage.ts";
import { ID, MAX_PAIRING_SECONDS, type RelayEntry, SEALED } from "../wire.ts";
import { requireSigner } from "./auth.ts";
import { bodyOf, type RelayEnv, type Routes } from "./gateway.ts";
import { forbidden, type HttpError } from "./http_error.ts";
import { mailboxOf } from "./machines.ts";
import { deposit } from "./mailboxes.ts";

const CARD = v.object({ id: ID, sealed: v.pipe(SEALED, v.maxLength(4096)) });
const OFFER = v.object({
  ...CARD.entries,
  seconds: v.pipe(v.number(), v.minValue(0), v.maxValue(MAX_PAIRING_SECONDS)),
});
const CLAIM = v.object({ id: ID });

interface Offer {
  id: string;
  sealed: string;
  owner: string;
  expiresAt: number;
  claimedBy?: string;
}

/** The routes behind `relay pair`. */
export function pairingRoutes(): Routes {
  return new Hono<RelayEnv>()
    .post("/pairings", async (exchange) => {
      const owner = await requireSigner(exchange);
      const { id, sealed, seconds } = bodyOf(exchange, OFFER);
      const offer: Offer = { id, sealed, owner, expiresAt: Date.now() + seconds * 1000 };
      if (!await exchange.var.gateway.storage.write(`pairing.${id}`, offer, 0)) throw noSuchCode();
      return exchange.json({ ok: true });
    })
    .post("/pairings/claim", async (exchange) => {
      const { storage } = exchange.var.gateway;
      const claimedBy = await requireSigner(exchange);
      const key = `pairing.${bodyOf(exchange, CLAIM).id}`;
      const held = await storage.read<Offer>(key);
      // The machine that made the code may look at it, which does not use it up.
      const isClaimed = held && held.value.expiresAt > Date.now() && !held.value.claimedBy &&
        (held.value.owner === claimedBy || await storage.write(key, { ...held.value, claimedBy }, held.revision));
      if (!isClaimed) throw noSuchCode();
      return exchange.json({ ok: true, sealed: held.value.sealed });
    })
    .post("/pairings/answer", async (exchange) => {
      const { gateway } = exchange.var;
      const from = await requireSigner(exchange);
      const { id, sealed } = bodyOf(exchange, CARD);
      const offer = (await gateway.storage.read<Offer>(`pairing.${id}`))?.value;
      if (offer?.claimedBy !== from) throw noSuchCode();
      const entry: RelayEntry = { type: "pairing", from, id, sealed };
      await deposit(gateway, { mailbox: mailboxOf(offer.owner), kind: "sealed", entry });
      await gateway.storage.remove(`pairing.${id}`);
      return exchange.json({ ok: true });
    });
}

/** Removes the offers that nobody took up. */
export async function sweepOffers(storage: RelayStorage): Promise<void> {
  for (const { id, expiresAt } of await storage.list<Offer>("pairing")) {
    if (expiresAt < Date.now()) await storage.remove(`pairing.${id}`);
  }
}

function noSuchCode(): HttpError {
  return forbidden("The code is wrong, used or expired: run `c2c relay pair` on the other machine for a new one");
}
