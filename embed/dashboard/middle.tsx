import { type Entry, REMOTE, request } from "./api.ts";
import { useBoard, type View } from "./board.ts";
import { Composer } from "./composer.tsx";
import { Conflicts } from "./conflicts.tsx";
import { Icon } from "./icons.tsx";
import { Network } from "./network.tsx";
import { Choice } from "./parts.tsx";
import { useEffect, useState, type VNode } from "./preact.ts";
import { Profile } from "./profile.tsx";
import { type Query, Timeline } from "./timeline.tsx";
import { Todos } from "./todos.tsx";
import { Turns } from "./turns.tsx";

const FILTERS = [["all", "All"], ["asks", "Asks"], ["rooms", "Rooms"]] as const;
const TYPING_PAUSE_MS = 150;

/** The timeline with its search and the composer, an agent's turns, the to-dos, the network, or the conflicts. */
export function Middle({ view, parent }: { view: View; parent?: Entry }): VNode {
  const { overview, selected } = useBoard();
  const [typed, setTyped] = useState("");
  const [words, setWords] = useState<string>();
  const [only, setOnly] = useState<(typeof FILTERS)[number][0]>("all");
  useEffect(() => {
    const timer = setTimeout(() => setWords(/[\p{L}\p{N}]/u.test(typed) ? typed.trim() : undefined), TYPING_PAUSE_MS);
    return () => clearTimeout(timer);
  }, [typed]);
  const query: Query = { words, peer_id: selected?.id, only: only === "all" ? undefined : only };
  const isAboutMail = view !== "network" && view !== "conflicts" && view !== "todos";
  const showsTurns = view === "turns" && selected, showsMail = isAboutMail && !showsTurns;

  return (
    <main>
      {selected && view !== "network" && view !== "todos" && <Profile key={selected.id} agent={selected} />}
      {showsMail && (
        <div class="filters">
          <label class="search">
            <Icon name="search" />
            <input
              id="search"
              type="search"
              maxLength={500}
              aria-label="Search mail"
              placeholder={selected ? "Search its mail" : "Search all mail"}
              value={typed}
              onFocus={() => request("prepare_search", {}).catch(() => {})}
              onInput={(event) => setTyped(event.currentTarget.value)}
            />
            <kbd>/</kbd>
          </label>
          <Choice label="Show" options={FILTERS} value={only} onChange={setOnly} />
        </div>
      )}
      {showsMail && <Timeline key={JSON.stringify(query)} query={query} />}
      {showsTurns && <Turns agent={selected} />}
      {view === "todos" && <Todos />}
      {view === "network" && <Network />}
      {view === "conflicts" && <Conflicts />}
      {!REMOTE && <Composer parent={parent} isHidden={!isAboutMail || (overview.agents.length === 0 && !parent)} />}
    </main>
  );
}
