import { currentAddress, go } from "./address.ts";
import { REMOTE, request } from "./api.ts";
import { useBoard } from "./board.ts";
import { Composer } from "./composer.tsx";
import { Conflicts } from "./conflicts.tsx";
import { Icon } from "./icons.tsx";
import { Network } from "./network.tsx";
import { Choice } from "./parts.tsx";
import { useEffect, useState, type VNode } from "./preact.ts";
import { Profile } from "./profile.tsx";
import { Thread } from "./thread.tsx";
import { type Query, Timeline } from "./timeline.tsx";
import { Todos } from "./todos.tsx";
import { Turns } from "./turns.tsx";

const FILTERS = [["all", "All"], ["asks", "Asks"], ["rooms", "Rooms"]] as const;
const TYPING_PAUSE_MS = 150;

/** The timeline with its search and the composer, a thread, an agent's turns, the to-dos, the network, or the conflicts. */
export function Middle(): VNode {
  const { overview, machines, selected, address: { view, q, only, thread, at } } = useBoard();
  const query: Query = { words: q, peer_id: selected?.id, only };
  const isAboutMail = view !== "network" && view !== "conflicts" && view !== "todos";
  const showsTurns = view === "turns" && selected, showsMail = isAboutMail && !showsTurns;
  const hasRecipients = overview.agents.length > 0 || machines.some(({ agents }) => agents.length > 0);
  if (showsMail && thread) {
    return (
      <main tabIndex={-1}>
        <Thread key={thread} messageId={thread} />
      </main>
    );
  }
  return (
    <main tabIndex={-1}>
      {selected && view !== "network" && view !== "todos" && <Profile key={selected.id} agent={selected} />}
      {showsMail && <Filters />}
      {showsMail && <Timeline key={JSON.stringify([query, at])} query={query} at={at} />}
      {showsTurns && <Turns agent={selected} />}
      {view === "todos" && <Todos />}
      {view === "network" && <Network />}
      {view === "conflicts" && <Conflicts />}
      {!REMOTE && isAboutMail && <Composer hasRecipients={hasRecipients} />}
    </main>
  );
}

function Filters(): VNode {
  const { selected, address: { q, only } } = useBoard();
  const [typed, setTyped] = useState(q ?? "");
  const words = /[\p{L}\p{N}]/u.test(typed) ? typed.trim() : undefined;
  useEffect(() => void (q !== words && setTyped(q ?? "")), [q]);
  useEffect(() => {
    // Back leaves a search in one step, however it was typed.
    const search = (): void => {
      const before = currentAddress().q;
      if (words !== before) go({ q: words, at: undefined }, { replaces: before !== undefined && words !== undefined });
    };
    const timer = setTimeout(search, TYPING_PAUSE_MS);
    return () => clearTimeout(timer);
  }, [words]);
  return (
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
      <Choice
        label="Show"
        options={FILTERS}
        value={only ?? "all"}
        onChange={(only) => go({ only: only === "all" ? undefined : only, at: undefined })}
      />
    </div>
  );
}
