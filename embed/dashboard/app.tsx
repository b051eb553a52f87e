import { currentAddress, go, useAddress, type View, VIEWS } from "./address.ts";
import { type Agent, type ListName, type Overview, REMOTE, type Status, STOPPED } from "./api.ts";
import { type Board, BoardContext } from "./board.ts";
import { type Connection, useConnection } from "./connection.ts";
import { draftNameAt, editDraft } from "./drafts.ts";
import { focusSoon, useKeptFocus } from "./focus.ts";
import { Header } from "./header.tsx";
import { Icon } from "./icons.tsx";
import { Inbox } from "./inbox.tsx";
import { Keyboard, type Shortcuts, showShortcuts } from "./keyboard.tsx";
import { useLive } from "./live.ts";
import { Middle } from "./middle.tsx";
import { withDistinctNames } from "./names.ts";
import { Empty, Prose } from "./parts.tsx";
import { useEffect, useState, type VNode } from "./preact.ts";
import { Roster } from "./roster.tsx";
import { useActions } from "./toasts.tsx";
import { clock } from "./words.ts";

const PAGE_LENGTH = 50;
const TROUBLES: Record<Connection, string | undefined> = {
  live: undefined,
  closed: STOPPED,
  silent: `${REMOTE ? `${REMOTE} or this machine’s c2c` : "c2c"} is not answering. ` +
    "If the dashboard was suspended with Ctrl-Z, run `fg` in its terminal.",
};
const TABS: Record<View, string> = {
  agents: "Agents",
  timeline: "Timeline",
  turns: "Turns",
  todos: "To-dos",
  inbox: "Inbox",
  network: "Network",
  conflicts: "Conflicts",
};

/** The whole page. */
export function App(): VNode {
  const [lengths, setLengths] = useState<Partial<Record<ListName, number>>>({});
  const { data, error } = useLive("overview", lengths, { onTicks: true, keepsLast: true });
  const trouble = TROUBLES[useConnection()] ?? error;
  const showMore = (list: ListName): void =>
    setLengths({ ...lengths, [list]: (lengths[list] ?? PAGE_LENGTH) + PAGE_LENGTH });
  if (data) return <Dashboard latest={data} trouble={trouble} showMore={showMore} />;
  return (
    <div class="feed centred">
      {trouble && (
        <Empty icon="ping" title="No answer">
          <p>
            <Prose text={trouble} isLocal />
          </p>
        </Empty>
      )}
    </div>
  );
}

/** Names one end of an agent, which may start and end again. */
function endOf({ id, last_active_at }: Agent): string {
  return `${id} ${last_active_at}`;
}

function Dashboard(
  { latest, trouble, showMore }: { latest: Overview; trouble?: string } & Pick<Board, "showMore">,
): VNode {
  const address = useAddress(), { view, agent: selectedId } = address;
  const [only, setOnly] = useState<Status>();
  const [dismissed, setDismissed] = useState<string[]>(() => JSON.parse(sessionStorage.dismissed ?? "[]"));
  const { act, toast } = useActions();
  const machines = useLive("machines", REMOTE ? undefined : {}, { onTicks: true }).data ?? [];
  useKeptFocus();
  const overview: Overview = {
    ...latest,
    places: withDistinctNames(latest.places),
    agents: latest.agents.map((agent) =>
      agent.status === "ended" && dismissed.includes(endOf(agent)) ? { ...agent, also: [] } : agent
    ),
  };
  const selected = overview.agents.find(({ id }) => id === selectedId);
  const waiting = overview.inbox_total + overview.agents.filter(({ status }) => status === "approval").length;
  useEffect(() => void (document.title = `${waiting ? `(${waiting}) ` : ""}c2c${REMOTE && ` · ${REMOTE}`}`), [waiting]);

  const show = (view: View): void => go(view === "timeline" ? { view, thread: undefined } : { view });
  const goTo = (view: View, selector: string): void => {
    show(view);
    focusSoon(selector);
  };
  const write = (): void => {
    go({ view: "timeline" });
    focusSoon("#compose");
  };
  const board: Board = {
    overview,
    machines,
    address,
    selected,
    act,
    showMore,
    select(agent): void {
      const stays = view === "conflicts" || (view === "turns" && agent !== undefined);
      go({ agent, view: stays ? view : "timeline", thread: undefined, at: undefined });
    },
    showConflicts(agent): void {
      go({ agent, view: "conflicts" });
      focusSoon(".conflicts");
    },
    dismissEnds(): void {
      const ends = overview.agents.filter(({ status }) => status === "ended").map(endOf);
      sessionStorage.dismissed = JSON.stringify(ends);
      setDismissed(ends);
      if (only === "gone") setOnly(undefined);
    },
    replyTo(parent): void {
      editDraft(draftNameAt(currentAddress()), { parent, kind: undefined, when: undefined });
      write();
    },
  };
  const step = (by: number): void => {
    const rows = [...document.querySelectorAll<HTMLElement>(".roster section .agent[data-id]")];
    const at = rows.findIndex(({ dataset }) => Number(dataset.id) === selectedId);
    const next = rows.at(at < 0 ? Math.min(by, 0) : (at + by) % rows.length);
    if (next) board.select(Number(next.dataset.id));
    next?.focus();
  };
  const shortcuts: Shortcuts = {
    "/": ["Search mail", () => goTo("timeline", "#search")],
    c: ["Write. Enter sends, and Shift-Enter begins a line", write],
    i: ["Go to the inbox, and its first ask", () => goTo("inbox", ".inbox textarea")],
    j: ["Next agent", () => step(1)],
    k: ["Previous agent", () => step(-1)],
    t: ["Timeline", () => show("timeline")],
    u: ["The agent’s turns", () => selected && show("turns")],
    b: ["The board of to-dos", () => overview.todos && goTo("todos", ".todos")],
    n: ["Network", () => show("network")],
    m: ["Merge conflicts and claims", () => overview.conflicts && board.showConflicts(selectedId)],
    Escape: [
      "Leave a field, then a thread, then show all agents",
      () => address.thread ? show("timeline") : board.select(undefined),
    ],
    "?": ["This list", showShortcuts],
  };
  const isOffered = (tab: View): unknown =>
    tab === "turns" ? selected : (tab !== "conflicts" && tab !== "todos") || overview[tab];
  const counts: Partial<Record<View, number>> = {
    inbox: waiting,
    todos: Object.values(overview.todos ?? {}).reduce((sum, count) => sum + count, 0),
    conflicts: overview.conflicts?.length,
  };

  return (
    <BoardContext.Provider value={board}>
      <div class={`app ${trouble ? "stale" : ""}`} data-view={view}>
        <Header isLive={!trouble} only={only} onOnly={(status) => (setOnly(status), show("agents"))} />
        {trouble && (
          <p class="banner" role="alert">
            <b>This is how things stood at {clock(overview.now)}.</b> <Prose text={trouble} isLocal />
          </p>
        )}
        {!trouble && overview.paused && (
          <p class="banner halted">Everything is paused. Mail is stored, and wakes nobody until it is resumed.</p>
        )}
        <Roster only={only} />
        <nav class="tabs" aria-label="Views">
          {VIEWS.filter(isOffered).map((tab) => (
            <button
              type="button"
              key={tab}
              class={`tab-${tab}`}
              aria-current={tab === view}
              onClick={() => show(tab)}
            >
              <Icon name={tab} />
              {TABS[tab]}
              {Boolean(counts[tab]) && <span class="count">{counts[tab]}</span>}
            </button>
          ))}
        </nav>
        <Middle />
        <Inbox />
        {toast}
      </div>
      <Keyboard shortcuts={shortcuts} />
    </BoardContext.Provider>
  );
}
