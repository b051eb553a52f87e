// Counts what each tool adds to a real client's requests, and prints the rows as JSON. It must run in a network namespace.
import { join } from "node:path";
import { countTokens } from "gpt-tokenizer";
import { sleep } from "../../../src/util/wait.ts";
import { until, World } from "../../../test/support/world.ts";
import { PROJECT } from "../../run.ts";
import type { Row } from "../report.ts";
import { c2c } from "./c2c.ts";
import type { Agent, Contender, Send } from "./contender.ts";
import { hcom } from "./hcom.ts";
import { COUNTED_CLIENTS, type CountedClient, Site } from "./site.ts";
import { textOf, tokensAround, unwrapped, withPlainPaths } from "./token_texts.ts";
import { FIRST_PROMPT, REST_MS, startAgent, untilIdle } from "./wakes.ts";

/** The texts in which a tool's words reach a model. */
interface Texts {
  request: string;
  one: string;
  five: string;
}

const EVERY_REQUEST: Record<CountedClient, number> = { claude: 130, codex: 250, opencode: 900, pi: 900 };
const ONE = ["The review is ready"];
const FIVE = ["parser", "lexer", "cache", "schema", "manual"].map((part) => `The ${part} is done`);
const MAIL = [
  { what: "one message", key: "one", bodies: ONE, most: 110 },
  { what: "five messages", key: "five", bodies: FIVE, most: 330 },
] as const;
const TEXTS_FILE = join(PROJECT, "dist/token_texts.json");

let current: World | undefined;
// The clients are tmux's children, and would outlive an interrupted run.
Deno.addSignalListener("SIGINT", () => Promise.resolve(current?.[Symbol.asyncDispose]()).finally(() => Deno.exit(130)));

const rows: Row[] = [], counted: Record<string, object> = {};
for (const client of Object.keys(COUNTED_CLIENTS) as CountedClient[]) {
  const bare = await inNewSite((site) => bareRequest(site, client));
  const own = await inNewSite(async (site) => textsOf(await c2c(site, [client]), client));
  const rival = client === "pi" ? undefined : await inNewSite(async (site) => textsOf(await hcom(site), client));
  rows.push(...rowsOf(client, { bare, own, rival }));
  counted[client] = { bare, c2c: own, hcom: rival };
  Deno.mkdirSync(join(TEXTS_FILE, ".."), { recursive: true });
  Deno.writeTextFileSync(TEXTS_FILE, JSON.stringify(counted, null, 2));
}
console.log(JSON.stringify([...rows, { what: "the texts that were counted", measured: TEXTS_FILE }]));

async function inNewSite<Result>(work: (site: Site) => Promise<Result>): Promise<Result> {
  await using world = current = new World();
  return await work(new Site(world, await world.repo()));
}

async function bareRequest(site: Site, client: CountedClient): Promise<string> {
  const { pane, model } = await site.open(client, [client]);
  await sleep(REST_MS);
  await pane.submit(FIRST_PROMPT);
  return textOf(site, await model.waitFor(FIRST_PROMPT));
}

async function textsOf(contender: Contender, client: CountedClient): Promise<Texts> {
  const send = await contender.namedSender!(), agent = await startAgent(contender, client);
  const request = textOf(contender.site, await agent.model.waitFor(FIRST_PROMPT));
  const mail = { contender, agent, send };
  await textBringing(["A first word"], mail); // A tool may add hints to a session's first message.
  return { request, one: await textBringing(ONE, mail), five: await textBringing(FIVE, mail) };
}

/** What is new in the requests that bring these bodies. Several are sent during a turn, so that they come together. */
async function textBringing(
  bodies: readonly string[],
  { contender, agent, send }: { contender: Contender; agent: Agent; send: Send },
): Promise<string> {
  const { model, pane, name } = agent, answer = Promise.withResolvers<string>();
  await sleep(REST_MS);
  if (bodies.length > 1) {
    model.script = () => answer.promise;
    await pane.submit("Take your time");
    await model.waitFor("Take your time");
  }
  const before = model.requests.length;
  for (const body of bodies) await send(name, body);
  answer.resolve("ok");
  const fresh = (): string => model.requests.slice(before).map((request) => request.fresh).join("\n");
  await until("the mail to reach the model", () => bodies.every((body) => fresh().includes(body)));
  await untilIdle(contender, agent);
  return withPlainPaths(contender.site, fresh());
}

function rowsOf(client: CountedClient, { bare, own, rival }: { bare: string; own: Texts; rival?: Texts }): Row[] {
  const title = COUNTED_CLIENTS[client], most = EVERY_REQUEST[client];
  const added = ({ request }: Texts): number => countTokens(request) - countTokens(bare);
  const beside = (show: (texts: Texts) => string | number): string =>
    `${show(own)}${rival ? `; hcom ${show(rival)}` : ""}`;
  return [
    {
      what: `tokens, ${title}: every request`,
      measured: beside(added),
      target: `${most}${rival ? ", and under hcom" : ""}`,
      met: added(own) <= most && (!rival || added(own) < added(rival)),
    },
    ...MAIL.flatMap(({ what, key, bodies, most }): Row[] => {
      const net = (texts: Texts): number => tokensAround(unwrapped(texts[key], client), bodies);
      return [
        { what: `tokens, ${title}: ${what}`, measured: beside(net), target: `${most}`, met: net(own) <= most },
        { what: "  with the client's wrapping", measured: beside((texts) => tokensAround(texts[key], bodies)) },
      ];
    }),
  ];
}
