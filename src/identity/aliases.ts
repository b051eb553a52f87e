import { SYSTEM } from "../store/messages.ts";
import { isAliasKnown } from "../store/names.ts";
import { HUMAN } from "../store/peers.ts";
import { UserError } from "../util/errors.ts";
import { parseAlias } from "../util/names.ts";
import type { ClientIdentity } from "./client_identity.ts";
import type { Context } from "./context.ts";

const RESERVED = ["c2c", SYSTEM, HUMAN];
const RESERVED_PREFIXES = ["gpt", "assistant", "crush"];

const PLAIN_DRAWS = 20;

const WORDS = "acorn alder amber aspen badger basil beech birch bison bramble brook cedar clover cobalt comet coral " +
  "crane cricket dahlia delta dingo dune eagle egret elm ember falcon fern finch fjord flint fox gecko ginger glade " +
  "grove gull harbor hare hazel heron holly ibis indigo iris ivy jade jasper juniper kelp kestrel kiwi koala lark " +
  "laurel lemur lichen lilac linden llama lotus lynx magpie mango maple marten meadow mink mint moose moss myrtle " +
  "newt nutmeg oak ocelot olive onyx opal orca osprey otter owl panda pebble pepper petrel pine plover plum poppy " +
  "puffin quail quartz raven reed ridge robin rowan sable saffron sage seal sedge slate sorrel sparrow spruce stoat " +
  "swift tapir teal tern thistle thyme topaz trout tulip tundra umber vole walnut walrus willow wombat wren yak " +
  "yarrow zebra zinc";

/** The client whose name an alias starts with. */
export function clientOfAlias<Client extends ClientIdentity>(
  context: Context<Client>,
  alias: string,
): Client | undefined {
  return context.client(alias.split("-")[0]!.toLowerCase());
}

/** Refuses an alias that is malformed or reserved. Only a generated one may start with a client's name. */
export function checkNewAlias(context: Context, alias: string, options: { generated?: boolean } = {}): void {
  if (RESERVED.includes(parseAlias(alias).toLowerCase())) {
    throw new UserError(`Cannot use the alias "${alias}": it is reserved. Choose another`);
  }
  const prefix = alias.split("-")[0]!.toLowerCase();
  const client = context.client(prefix);
  if (!options.generated && (RESERVED_PREFIXES.includes(prefix) || (client && !client.sharesItsPrefix))) {
    throw new UserError(
      `Cannot use the alias "${alias}": "${prefix}" is reserved for generated aliases. Choose one that starts otherwise`,
    );
  }
}

/** A `<client>-<word>` that no agent has ever had, with a number only once words grow scarce. */
export function generateAlias(context: Context, client: string | undefined): string {
  const words = WORDS.split(" ");
  const prefix = client && /^\w{1,32}$/.test(client) ? client : "agent";
  for (let attempt = 0;; attempt++) {
    const word = words[Math.floor(Math.random() * words.length)];
    // The numbers' range grows with each miss, so that few draws are needed however many aliases have been used.
    const number = attempt < PLAIN_DRAWS ? "" : 2 + Math.floor(Math.random() * 4 ** (attempt - PLAIN_DRAWS + 1));
    const alias = `${prefix}-${word}${number}`;
    if (!isAliasKnown(context.store, alias)) return alias;
  }
}
