import { go } from "./address.ts";
import { type Entry, type Page, REMOTE, request } from "./api.ts";
import { useBoard } from "./board.ts";
import { useKeptFocus } from "./focus.ts";
import { useLoaded } from "./live.ts";
import { Messages } from "./message.tsx";
import { Empty, Prose, Trouble } from "./parts.tsx";
import { useMemo, useState, type VNode } from "./preact.ts";

/** Which mail the timeline shows. */
export interface Query {
  words?: string;
  peer_id?: number;
  only?: "asks" | "rooms";
}

/** Which stretch of that mail: the `length` messages before a row or around one, or else the latest. */
interface Frame {
  length: number;
  before?: number;
  around?: number;
}

const PAGE_LENGTH = 50;
// All that is shown is fetched again after each change, since any message may have been read or answered.
const MOST_SHOWN = 300;
const ROOM_FOR_NEW_MAIL = 20;
const HIT_CHARACTERS = 300;

/** Mail, newest at the bottom: the latest, or that around the row `at`. Give it a new key when either prop changes. */
export function Timeline({ query, at }: { query: Query; at?: number }): VNode {
  const [frame, setFrame] = useState<Frame>({ length: PAGE_LENGTH, around: at });
  const { data: page, error } = useLoaded(useMemo(() => loaderOf(query, frame), [frame]), { keepsLast: true });
  useKeptFocus();
  if (!page) {
    return (
      <div class="feed centred">
        {error ? <Empty icon="search" title={error} /> : <p class="quiet loading">Loading…</p>}
      </div>
    );
  }
  const { entries, has_more, before } = page;
  if (entries.length === 0 && before === undefined) {
    return (
      <div class="feed centred">
        {error ? <Empty icon="search" title={error} /> : <NoMail query={query} />}
      </div>
    );
  }
  const showEarlier = (): void => {
    const length = Math.min(entries.length + PAGE_LENGTH, MOST_SHOWN);
    setFrame({ length, before: entries[length - PAGE_LENGTH]?.row ?? before });
  };
  const showLatest = (): void => at === undefined ? setFrame({ length: PAGE_LENGTH }) : go({ at: undefined });
  return (
    <>
      <Trouble text={error} />
      <div class="feed">
        <div role="log" aria-label="Mail">
          {has_more && <button type="button" class="button earlier" onClick={showEarlier}>Show earlier</button>}
          <Messages
            entries={entries}
            place={query.words ? "search" : "timeline"}
            words={query.words}
            isMarked={({ row }) => row === at}
          />
          {before !== undefined && !query.words && (
            <button
              type="button"
              class="button earlier"
              onClick={() => go({ at: entries.at(-1)?.row })}
            >
              Show later
            </button>
          )}
        </div>
      </div>
      {before !== undefined && (
        <p class="behind quiet">
          There is newer mail. <button type="button" class="link" onClick={showLatest}>Jump to the latest</button>
        </p>
      )}
    </>
  );
}

/** Fetches a frame's mail. From the second time on it begins at the same message, so that new mail pushes none out. */
function loaderOf(query: Query, { length, before, around }: Frame): () => Promise<Page & Pick<Frame, "before">> {
  let shown: Entry[] = [];
  return async () => {
    if (around !== undefined && !query.words) {
      const later = await request<Page>("timeline", { ...query, after: around, limit: length / 2 });
      [before, around] = [later.has_more ? later.entries.at(-1)!.row + 1 : undefined, undefined];
    }
    const limit = shown.length > 0 ? Math.min(Math.max(shown.length, length) + ROOM_FOR_NEW_MAIL, MOST_SHOWN) : length;
    const { entries, has_more } = query.words
      ? await request<Page>("search", { ...query, before, limit, max_chars: HIT_CHARACTERS })
      : await request<Page>("timeline", { ...query, before, limit });
    const first = shown[0]?.row ?? 0;
    shown = entries.filter(({ row }) => row >= first);
    return { entries: shown, has_more: has_more || shown.length < entries.length, before };
  };
}

function NoMail({ query: { words, only } }: { query: Query }): VNode {
  const { overview: { agents }, selected } = useBoard();
  if (words) {
    return (
      <Empty icon="search" title="No mail matches">
        <p>A message must hold every word, or a word that begins with it. Put a phrase in quotes.</p>
      </Empty>
    );
  }
  if (only) return <Empty icon="timeline" title={only === "asks" ? "No asks yet" : "No posts in rooms yet"} />;
  if (selected) return <Empty icon="timeline" title={`No mail to or from ${selected.alias} yet`} />;
  if (agents.length > 0 || REMOTE) {
    return (
      <Empty icon="timeline" title="No mail yet">
        <p>Tell one agent to “ask the other for a review over c2c”. What they write appears here as it is sent.</p>
      </Empty>
    );
  }
  return (
    <Empty icon="timeline" title="Your agents’ conversations appear here">
      <ol class="steps">
        <li>
          <span>
            <Prose text="Run `c2c install`. It sets up every coding agent that it finds." />
          </span>
        </li>
        <li>
          <span>Start two agents, each in its own terminal.</span>
        </li>
        <li>
          <span>Tell one to “ask the other for a review over c2c”.</span>
        </li>
      </ol>
      <p>
        <Prose text="If one does not show up, `c2c doctor` says why." />
      </p>
    </Empty>
  );
}
