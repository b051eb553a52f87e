import { currentFolder, folderIsGone } from "../platform/current_folder.ts";
import { type Env, isOn, processEnv } from "../platform/env.ts";
import { branchIn, headFileAbove } from "../platform/git_head.ts";
import { type Process, ProcessTable } from "../platform/processes.ts";
import { type Broker, brokerAt, brokerById, type BrokerPlace, ensureBroker } from "../store/brokers.ts";
import { importRoot } from "../store/compat/root.ts";
import { isOnlyListed, type Peer, peerBySession } from "../store/peers.ts";
import { Store } from "../store/store.ts";
import { parseSessionId } from "../util/names.ts";
import { nestedSession, sessionAbove } from "./ancestry.ts";
import type { ClientIdentity, Environment } from "./client_identity.ts";
import { readDefaultSession } from "./default_session.ts";
import { type Repository, repositoryAt } from "./repository.ts";
import { repositoryBroker } from "./repository_broker.ts";
import { type BrokerChoice, Roots } from "./roots.ts";

/** What a front end knows about a call. */
export interface ContextOptions<Client> extends BrokerChoice {
  clients: readonly Client[];
  /** Receives remarks for the caller that are no part of the result. */
  note: (text: string) => void;
  env?: Env;
  cwd?: string;
  /** The caller's session id. It overrides the environment. */
  sessionId?: string;
  /** The peer to act as, in place of any session. */
  peerId?: number;
  /** A person may be typing, so a call without a session is `human`'s. */
  atTerminal?: boolean;
  /** Standard input is a terminal, so the call's text was not piped in. */
  isTyped?: boolean;
  /** Whether the call speaks for the user, where a front end has settled that in advance. */
  speaksForUser?: boolean;
  /** The name that a script sends under. */
  scriptName?: string;
  /** The call reads an inbox that its caller has named, which need not be its own. */
  isProxy?: boolean;
  /** How long to wait for a locked store. */
  timeoutMs?: number;
  /** Cancels the call. Whatever blocks then returns, and takes no mail. */
  signal?: AbortSignal;
  /** The longest that the call may block, where its caller gives up sooner than c2c would. */
  maxBlockSeconds?: number;
}

/** One call of c2c: who makes it, from where, into which broker. Whatever costs time is found out on first use. */
export class Context<Client extends ClientIdentity = ClientIdentity> implements Environment {
  readonly env: Env;
  readonly roots: Roots;
  readonly clients: readonly Client[];
  readonly note: (text: string) => void;
  /**
   * Actions to run once the result has reached the caller. The front end runs each, or disposes of it without running
   * it. Forked contexts share the list.
   */
  afterReply: { run(): void; [Symbol.dispose](): void }[] = [];
  readonly #cwd: string | undefined;
  #opened: { store?: Store } = {};
  #checkout: { headFile?: { path?: string } } = {};
  #repository?: Repository;
  #processes?: ProcessTable;
  #above: { found?: { peer?: Peer } } = {};
  #shellClient?: { value?: Client };

  constructor(readonly options: ContextOptions<Client>) {
    this.env = options.env ?? processEnv;
    this.#cwd = options.cwd ?? currentFolder();
    this.roots = new Roots(this.env, this.#cwd, options);
    this.clients = options.clients;
    this.note = options.note;
  }

  /** The context of another call into the same store, for front ends that serve many. */
  fork(
    changes: Pick<
      ContextOptions<Client>,
      "sessionId" | "peerId" | "cwd" | "env" | "root" | "signal" | "maxBlockSeconds" | "speaksForUser" | "isProxy"
    > = {},
  ): Context<Client> {
    const fork = new Context({ ...this.options, cwd: this.#cwd, ...changes });
    if (fork.roots.storeFolder === this.roots.storeFolder) fork.#opened = this.#opened;
    if (fork.#cwd === this.#cwd) fork.#repository = this.#repository;
    fork.#checkout = this.#checkout;
    if (fork.env === this.env) fork.#above = this.#above;
    fork.afterReply = this.afterReply;
    return fork;
  }

  /** The folder of the call. If that has been removed, only what needs no folder works. */
  get cwd(): string {
    return this.#cwd ?? folderIsGone();
  }

  /** The same, or `undefined` if it has been removed. */
  get cwdIfAny(): string | undefined {
    return this.#cwd;
  }

  get signal(): AbortSignal | undefined {
    return this.options.signal;
  }

  get store(): Store {
    return this.#opened.store ??= new Store(this.roots.storeFolder, {
      timeoutMs: this.options.timeoutMs,
      protectedFolder: this.roots.protected,
      warn: this.note,
    });
  }

  get repository(): Repository {
    return this.#repository ??= repositoryAt(this.cwd);
  }

  /** The HEAD file of the checkout in which this process began. Ask for it before giving up the right to look. */
  get headFile(): string | undefined {
    return (this.#checkout.headFile ??= { path: this.#cwd && headFileAbove(this.#cwd) }).path;
  }

  /** The branch that is checked out there now. */
  get branch(): string | undefined {
    return this.headFile && branchIn(this.headFile);
  }

  get processes(): ProcessTable {
    return this.#processes ??= new ProcessTable();
  }

  /** Runs git and `ps` now if they have yet to run, so that a write which needs them does not hold the lock meanwhile. */
  preload(...parts: ("repository" | "processes")[]): void {
    for (const part of parts) void this[part];
  }

  ancestors(): Process[] {
    return this.processes.ancestors();
  }

  /** The client with this name, if c2c knows it. */
  client(name: string | null | undefined): Client | undefined {
    return this.clients.find((client) => client.name === name);
  }

  /** The client whose shell this is. */
  get shellClient(): Client | undefined {
    return (this.#shellClient ??= { value: this.#detectClient() }).value;
  }

  /** The session id that the caller gave, or that its client did. */
  get statedSessionId(): string | undefined {
    const id = this.options.sessionId ?? this.#sessionAbove?.sessionId ?? this.env("C2C_MCP_SESSION_ID") ??
      this.shellClient?.sessionId(this);
    return id === undefined ? undefined : parseSessionId(id);
  }

  /** The caller's session id. The default session stands in only where it cannot be somebody else's. */
  get sessionId(): string | undefined {
    const stated = this.statedSessionId;
    if (stated) return stated;
    const broker = this.broker;
    const fallback = readDefaultSession(broker, this.note);
    if (!fallback) return undefined;
    const peer = peerBySession(this.store, fallback, broker.root);
    const listed = peer?.listed && peer.brokerId === broker.id && peer.sessionId === fallback ? peer : undefined;
    // A shell never takes another client's default session, and sessions of other clients do not make it ambiguous.
    const owner = (this.shellClient && listed?.client) ?? undefined;
    if (owner && owner !== this.shellClient!.name) return undefined;
    const isAlone = listed && isOnlyListed(this.store, listed, owner);
    return isAlone || isOn(this.env("C2C_ALLOW_DEFAULT_SESSION")) ? parseSessionId(fallback) : undefined;
  }

  /** The peer with this session id. If the store has none, upstream's files are imported and searched too. */
  peer(sessionId: string): Peer | undefined {
    const known = peerBySession(this.store, sessionId, this.roots.named);
    if (known) return known;
    this.importUpstream();
    return peerBySession(this.store, sessionId, this.roots.named);
  }

  /** The broker of this call: the one named, else the caller's own, else the repository's. */
  get broker(): Broker {
    const { named } = this.roots;
    if (named) return this.#namedBroker(this.roots.placeOf(named));
    const sessionId = this.statedSessionId;
    const home = sessionId ? peerBySession(this.store, sessionId) : undefined;
    if (home?.brokerKind === "repo" && home.listed) return brokerById(this.store, home.brokerId);
    return repositoryBroker(this);
  }

  /** Imports what upstream has stored in any root. Call it when a lookup finds nobody. */
  importUpstream(): void {
    for (const place of this.roots.all()) importRoot(this.store, place);
  }

  /** Tidies the store for an exit that does not close it. */
  beforeExit(): void {
    this.#opened.store?.beforeExit();
  }

  #namedBroker(place: BrokerPlace): Broker {
    // Upstream's plugins name the root of their folder's origin, which is a new root once that origin has changed.
    const isNew = place.kind === "repo" && !brokerAt(this.store, place.root);
    if (isNew && place.root === this.roots.ofRepository(this.repository.fingerprint)) return repositoryBroker(this);
    importRoot(this.store, place);
    return ensureBroker(this.store, place);
  }

  get #sessionAbove(): Peer | undefined {
    return (this.#above.found ??= { peer: sessionAbove(this) ?? nestedSession(this) }).peer;
  }

  #detectClient(): Client | undefined {
    if (this.#sessionAbove) return this.client(this.#sessionAbove.client);
    const stated = this.env("C2C_MCP_CLIENT_TYPE");
    if (stated) return this.client(stated.toLowerCase());
    const present = this.clients.filter((client) => client.isShellOf(this.env));
    if (present.length < 2) return present[0];
    // An agent started by another inherits its variables. The one whose process is nearest is the caller.
    const pids = present.map((client) => peerBySession(this.store, client.sessionId(this) ?? "")?.pid);
    const nearest = this.ancestors().find(({ pid }) => pids.includes(pid));
    return present[nearest ? pids.indexOf(nearest.pid) : 0];
  }
}
