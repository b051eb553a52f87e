import { openThread, showInTimeline } from "./address.ts";
import { type Detail, type Entry, type Progress, REMOTE } from "./api.ts";
import { useBoard } from "./board.ts";
import { Body } from "./body.tsx";
import { Icon, type IconName } from "./icons.tsx";
import { useLive } from "./live.ts";
import { Avatar, Name, Prose } from "./parts.tsx";
import { type ComponentChildren, Fragment, useEffect, useRef, useState, type VNode } from "./preact.ts";
import { clock, counted, day, isPerson, isSystem, span } from "./words.ts";

interface ListProps {
  entries: readonly Entry[];
  place: "timeline" | "search" | "thread";
  /** The words of the search that found them. */
  words?: string;
  /** Whether a message is the one that the person came for. It is scrolled into view. */
  isMarked(entry: Entry): boolean;
  footerOf?(entry: Entry): ComponentChildren;
}

const STEPS = ["stored", "handed", "seen", "answered"] as const;
const PROGRESS_NAMES: Record<Progress, string> = {
  stored: "Unread",
  handed: "Handed over",
  seen: "Seen",
  answered: "Answered",
  returned: "Returned",
  expired: "Expired unread",
  retracted: "Retracted",
  withdrawn: "Withdrawn",
  replaced: "Replaced",
};
const ASK_NAMES = {
  open: "Open ask",
  acked: "Ask",
  declined: "Declined ask",
  expired: "Expired ask",
  retracted: "Retracted ask",
};
const INTENT_NAMES: Record<string, string> = {
  todo: "To-do",
  answer: "Answer",
  result: "Job result",
  reminder: "Reminder",
  conflict: "Conflict",
};
const RECIPIENTS_NAMED = 2;
const SHORT_LINES = 14;
const SHORT_CHARACTERS = 1200;

/** Whether a reply to a message would reach anybody. One to a to-do could finish it, which the board is for. */
export function mayReplyTo({ from, kind, intent }: Entry): boolean {
  return !REMOTE && !isSystem(from) && intent !== "todo" && !(isPerson(from) && kind === "broadcast");
}

/** Messages under the headings of their days. */
export function Messages(props: ListProps): VNode {
  const { entries } = props, dateOf = (entry?: Entry): unknown => entry && new Date(entry.ts * 1000).toDateString();
  return (
    <>
      {entries.map((entry, at) => (
        <Fragment key={entry.message_id}>
          {dateOf(entries[at - 1]) !== dateOf(entry) && <h3 class="day">{day(entry.ts)}</h3>}
          <Message entry={entry} list={props} />
        </Fragment>
      ))}
    </>
  );
}

/** One message. It opens to its whole text and its trace. */
function Message({ entry, list }: { entry: Entry; list: ListProps }): VNode {
  const [isOpen, setOpen] = useState(false);
  const { replyTo } = useBoard();
  const { place, words } = list, isMarked = list.isMarked(entry), element = useRef<HTMLElement>(null);
  useEffect(() => void (isMarked && element.current!.scrollIntoView({ block: "center" })), [isMarked]);
  const { from, to, room, ts, ask, intent, content, truncated } = entry;
  const mark = ask ? ASK_NAMES[ask.outcome] : INTENT_NAMES[intent ?? ""] ?? (entry.note && "Note");
  // Cutting a hit short could hide its match.
  const isCut = place === "timeline" && (content.length > SHORT_CHARACTERS || content.split("\n").length > SHORT_LINES);
  return (
    <article ref={element} class={`message in-${place} ${isOpen ? "open" : ""} ${isMarked ? "marked" : ""}`}>
      <Avatar party={from} />
      <header>
        <span class="route">
          <Name party={from} />
          <Icon name="arrow" />
          {room
            ? <span class="name room">#{room}</span>
            : intent === "todo" && to.length === 0
            ? <span class="name">the queue</span>
            : to.length > RECIPIENTS_NAMED || to.length === 0
            ? <span class="name">{counted(to.length, "agent")}</span>
            : to.map((party) => <Name key={party.id} party={party} />)}
          {mark && (
            <span class={`pill ${ask?.outcome === "open" ? "ask" : intent === "conflict" ? "clash" : "plain"}`}>
              {mark}
            </span>
          )}
          <time title={new Date(ts * 1000).toString()}>{clock(ts)}</time>
        </span>
        {mayReplyTo(entry) && <Action icon="reply" label="Reply" onClick={() => replyTo(entry)} />}
        {place !== "thread" && (
          <Action
            icon="thread"
            label="Thread"
            isAlwaysShown={place === "search" || entry.in_reply_to !== undefined}
            onClick={() => openThread(entry.message_id)}
          />
        )}
        {place !== "timeline" && (
          <Action
            icon="later"
            label="In timeline"
            isAlwaysShown
            onClick={() => showInTimeline(entry.row)}
          />
        )}
        <button
          type="button"
          class="link progress"
          title="Show its trace"
          aria-expanded={isOpen}
          onClick={() => setOpen(!isOpen)}
        >
          <ProgressOf entry={entry} />
        </button>
      </header>
      {isOpen ? <Opened entry={entry} words={words} /> : (
        <>
          <Body entry={entry} words={words} isCut={isCut} />
          {(isCut || truncated) && (
            <button type="button" class="link more" onClick={() => setOpen(true)}>Show all</button>
          )}
        </>
      )}
      {list.footerOf?.(entry)}
    </article>
  );
}

function Action(
  { icon, label, isAlwaysShown, onClick }: { icon: IconName; label: string; isAlwaysShown?: boolean; onClick(): void },
): VNode {
  return (
    <button
      type="button"
      class={`link action to-${icon} ${isAlwaysShown ? "shown" : ""}`}
      title={label}
      onClick={onClick}
    >
      <Icon name={icon} />
      {label}
    </button>
  );
}

function ProgressOf({ entry: { to, intent } }: { entry: Entry }): VNode {
  if (intent === "todo" && to.length === 0) return <>Not handed out</>;
  const seen = to.filter(({ state }) => state === "seen" || state === "answered").length;
  return (
    <>
      {seen === to.length ? <Icon name="done" /> : <i class="dot waiting" />}
      {to.length === 1 ? PROGRESS_NAMES[to[0]!.state] : `Seen by ${seen} of ${to.length}`}
    </>
  );
}

function Opened({ entry, words }: { entry: Entry; words?: string }): VNode {
  const { data, error } = useLive("detail", { message_id: entry.message_id }, { onTicks: true });
  return (
    <>
      <Body entry={data?.entry ?? entry} words={words} />
      <div class="trace">
        {error && <p>{error}</p>}
        {data?.copies.map((copy, at) => <Trace key={at} copy={copy} />)}
        <p class="quiet">
          {data?.entry.truncated && "All of it: c2c read "}
          <code>{entry.message_id}</code>
          {data && ` · hop ${data.hop}`}
        </p>
      </div>
    </>
  );
}

function Trace({ copy }: { copy: Detail["copies"][number] }): VNode {
  return (
    <div class="copy">
      <ol aria-label={`Trace for ${copy.to}`}>
        {STEPS.map((step) => {
          const time = copy[`${step}_at`];
          return (
            <li key={step} class={time === undefined ? "" : "reached"}>
              {step}
              <small>
                {time === undefined ? "–" : step === "stored" ? clock(time) : `+${span(time - copy.stored_at)}`}
              </small>
            </li>
          );
        })}
      </ol>
      <p>
        <b>{copy.to}</b>: <Prose text={copy.reason} />
        {copy.attempts > 1 && ` (handed over ${copy.attempts} times)`}
      </p>
    </div>
  );
}
