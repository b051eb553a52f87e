import { type Entry, type Overview, REMOTE, type Status, STOPPED } from "./api.ts";
import { type Board, BoardContext, type View } from "./board.ts";
import { Header } from "./header.tsx";
import { Icon } from "./icons.tsx";
import { Inbox } from "./inbox.tsx";
import { focusSoon, Keyboard, type Shortcuts, showShortcuts } from "./keyboard.tsx";
import { useIsConnected, useLive } from "./live.ts";
import { Middle } from "./middle.tsx";
import { Empty, Prose } from "./parts.tsx";
import { useEffect, useState, type VNode } from "./preact.ts";
import { Roster } from "./roster.tsx";
import { useActions } from "./toasts.tsx";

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
  const { data, error } = useLive("overview", {}, { onTicks: true });
  const trouble = useIsConnected() ? error : STOPPED;
  if (data) return <Dashboard overview={data} trouble={trouble} />;
  return (
    <div class="feed centred">
      {trouble && (
        <Empty icon="ping" title="No answer">
          <p>
            <Prose text={trouble} />
          </p>
        </Empty>
      )}
    </div>
  );
}

function Dashboard({ overview, trouble }: { overview: Overview; trouble?: string }): VNode {
  const [view, show] = useState<View>("agents");
  const [selectedId, setSelectedId] = useState<number>();
  const [only, setOnly] = useState<Status>();
  const [parent, setParent] = useState<Entry>();
  const { act, toast } = useActions();
  const selected = overview.agents.find(({ id }) => id === selectedId);
  const waiting = overview.inbox_total + overview.agents.filter(({ status }) => status === "approval").length;
  useEffect(() => void (document.title = `${waiting ? `(${waiting}) ` : ""}c2c${REMOTE && ` · ${REMOTE}`}`), [waiting]);

  const goTo = (view: View, selector: string): void => {
    show(view);
    focusSoon(selector);
  };
  const board: Board = {
    overview,
    selected,
    act,
    select(id): void {
      setSelectedId(id);
      show(view === "conflicts" || (view === "turns" && id !== undefined) ? view : "timeline");
    },
    showConflicts(id): void {
      setSelectedId(id);
      goTo("conflicts", ".conflicts");
    },
    replyTo(entry): void {
      setParent(entry);
      if (entry) goTo("timeline", "#compose");
    },
  };
  const step = (by: number): void => {
    const rows = [...document.querySelectorAll<HTMLElement>(".roster section .agent")];
    const at = rows.findIndex(({ dataset }) => Number(dataset.id) === selectedId);
    const next = rows.at(at < 0 ? Math.min(by, 0) : (at + by) % rows.length);
    if (next) board.select(Number(next.dataset.id));
    next?.focus();
  };
  const shortcuts: Shortcuts = {
    "/": ["Search mail", () => goTo("timeline", "#search")],
    c: ["Write. Enter sends, and Shift-Enter begins a line", () => goTo("timeline", "#compose")],
    i: ["Go to the inbox, and its first ask", () => goTo("inbox", ".inbox textarea")],
    j: ["Next agent", () => step(1)],
    k: ["Previous agent", () => step(-1)],
    t: ["Timeline", () => show("timeline")],
    u: ["The agent’s turns", () => selected && show("turns")],
    b: ["The board of to-dos", () => overview.todos && goTo("todos", ".todos")],
    n: ["Network", () => show("network")],
    m: ["Merge conflicts and claims", () => overview.conflicts && board.showConflicts(selectedId)],
    Escape: ["Leave a field, then show all agents", () => board.select(undefined)],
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
      <div class="app" data-view={view}>
        <Header isLive={!trouble} only={only} onOnly={(status) => (setOnly(status), show("agents"))} />
        {trouble && (
          <p class="banner" role="alert">
            <Prose text={trouble} />
          </p>
        )}
        <Roster only={only} />
        <nav class="tabs" aria-label="Views">
          {(Object.keys(TABS) as View[]).filter(isOffered).map((tab) => (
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
        <Middle view={view} parent={parent} />
        <Inbox />
        {toast}
      </div>
      <Keyboard shortcuts={shortcuts} />
    </BoardContext.Provider>
  );
}
