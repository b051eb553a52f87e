import { findUnreported } from "../../identity/unreported.ts";
import { humanPeer } from "../../store/peers.ts";
import { now } from "../../store/store.ts";
import { UserError } from "../../util/errors.ts";
import { quoted } from "../../util/names.ts";
import * as v from "../../util/schema.ts";
import { thread } from "../mail/thread.ts";
import { search, timeline } from "../mail/timeline.ts";
import { type Call, type Operation, perform } from "../operation.ts";
import * as actions from "./actions.ts";
import { conflicts } from "./conflicts.ts";
import { chat, detail, flows, overview, prepareSearch, revision } from "./looks.ts";
import { machines } from "./roster.ts";
import { todos } from "./todos.ts";

/** A question or an order from the page. */
export interface DashboardRequest {
  name: string;
  input: unknown;
}

/** The machine that a dashboard shows. */
export interface Source {
  /** Its name, if it is not this one. Then it can only be looked at. */
  remote?: string;
  /** How often to ask for its `revision`, to learn of changes. */
  lookEveryMs: number;
  /** Gives JSON, or throws a {@link UserError}. */
  answer(request: DashboardRequest): Promise<unknown>;
}

const REQUEST = v.object({ name: v.string(), input: v.unknown() });
const SECONDS_BETWEEN_SEARCHES_FOR_SESSIONS = 15;

const LOOKS: readonly Operation[] = [
  overview,
  timeline,
  thread,
  search,
  prepareSearch,
  detail,
  flows,
  chat,
  conflicts,
  todos,
  revision,
];
const ACTIONS: readonly Operation[] = Object.values(actions);

/** This machine, as the person. */
export function localSource(call: Call): Source {
  let searchedAt = 0;
  return {
    lookEveryMs: 100,
    async answer(request): Promise<unknown> {
      if (request.name === overview.name && now() - searchedAt > SECONDS_BETWEEN_SEARCHES_FOR_SESSIONS) {
        searchedAt = now();
        call.importUpstream();
        findUnreported(call);
      }
      return await answerWith(call, request, [...LOOKS, machines, ...ACTIONS]);
    },
  };
}

/** Answers another machine's dashboard, which has read-only access. */
export async function answerRemoteDashboard(call: Call, request: unknown): Promise<unknown> {
  if (v.is(REQUEST, request)) return await answerWith(call, request, LOOKS);
  throw new UserError("it cannot read the question: upgrade c2c on both machines");
}

async function answerWith(call: Call, request: DashboardRequest, allowed: readonly Operation[]): Promise<unknown> {
  const operation = allowed.find(({ name }) => name === request.name);
  if (!operation) {
    const names = allowed.map(({ name }) => name).join(", ");
    throw new UserError(`This dashboard cannot do ${quoted(request.name)}: it can do ${names}`);
  }
  call.store.format(); // An upgrade may have changed the store under a dashboard that was left open.
  return await perform(call.fork({ peerId: humanPeer(call.store).id }), operation, request.input);
}
