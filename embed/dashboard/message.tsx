import { type Detail, type Entry, type Progress, REMOTE } from "./api.ts";
import { useBoard } from "./board.ts";
import { Icon } from "./icons.tsx";
import { useLive } from "./live.ts";
import { Avatar, Name, Prose } from "./parts.tsx";
import { useState, type VNode } from "./preact.ts";
import { clock, counted, isPerson, isSystem, span } from "./words.ts";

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
const SHORT_LINES = 8;
const SHORT_CHARACTERS = 700;

/** One message of the timeline. It opens to its whole text and its trace. */
export function Message({ entry, words }: { entry: Entry; words?: string }): VNode {
  const [isOpen, setOpen] = useState(false);
  const { replyTo } = useBoard();
  const { from, to, room, ts, ask, intent, content, truncated } = entry;
  const mark = ask ? ASK_NAMES[ask.outcome] : INTENT_NAMES[intent ?? ""];
  const isLong = truncated || content.length > SHORT_CHARACTERS || content.split("\n").length > SHORT_LINES;
  const mayReply = !REMOTE && !isPerson(from) && !isSystem(from);
  return (
    <article class={`message ${isOpen ? "open" : ""}`}>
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
        {mayReply && <button type="button" class="link reply" onClick={() => replyTo(entry)}>Reply</button>}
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
          <Body entry={entry} words={words} isCut={isLong} />
          {isLong && <button type="button" class="link more" onClick={() => setOpen(true)}>Show all</button>}
        </>
      )}
    </article>
  );
}

/** A body, as text whatever it holds, with the words of a search marked. */
export function Body({ entry, words = "", isCut }: { entry: Entry; words?: string; isCut?: boolean }): VNode {
  if (entry.ephemeral && isSystem(entry.from)) return <p class="body quiet">A ping, to test that mail wakes it.</p>;
  if (entry.ephemeral) return <p class="body quiet">Ephemeral: only its recipient gets the text.</p>;
  if (entry.intent === "conflict" && !words) return <ConflictNotice text={entry.content} />;
  const wanted = words.match(/[\p{L}\p{N}]+/gu);
  const parts = wanted
    ? entry.content.split(new RegExp(`(?<![\\p{L}\\p{N}])(${wanted.join("|")})`, "giu"))
    : [entry.content];
  return (
    <p class={`body ${isCut ? "cut" : ""}`}>{parts.map((part, at) => at % 2 ? <mark key={at}>{part}</mark> : part)}</p>
  );
}

/** A watcher's notice, with the other side's lines, which it quotes, set as code. */
function ConflictNotice({ text }: { text: string }): VNode {
  return (
    <p class="body">
      {text.split(/\n((?:> .*\r?\n)+)/).map((part, at) =>
        at % 2 ? <samp key={at}>{part.replace(/^> /gm, "")}</samp> : part
      )}
    </p>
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
