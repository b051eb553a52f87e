import { openThread } from "./address.ts";
import { type Agent, type AskSummary, type Entry, REMOTE, type ScheduleSummary } from "./api.ts";
import { AnswerForm } from "./ask_actions.tsx";
import { useBoard } from "./board.ts";
import { Body } from "./body.tsx";
import { useDraft, useDrafts } from "./drafts.ts";
import { useKeptFocus } from "./focus.ts";
import { Icon } from "./icons.tsx";
import { useLive } from "./live.ts";
import { mayReplyTo } from "./message.tsx";
import { Avatar, IconButton, Name, Prose, ShowMore } from "./parts.tsx";
import { useState, type VNode } from "./preact.ts";
import { TodoActions } from "./todo_card.tsx";
import { ago, isPerson, isStuck, span, STATUS_NAMES, statusesOf } from "./words.ts";

/** What waits for the person, what the agents owe, and what is due later. */
export function Inbox(): VNode {
  const { overview, act } = useBoard();
  const { agents, inbox, inbox_total, asks, asks_total, schedules, schedules_total = schedules.length } = overview;
  useKeptFocus();
  // An ask that the person has begun to answer keeps its card, even if it is no longer theirs.
  const begun = Object.entries(useDrafts()).filter(([name, { content }]) => name.startsWith("answer ") && content)
    .map(([, { parent }]) => parent!).filter(({ row }) => !inbox.some((entry) => entry.row === row));
  const asked = [...inbox.filter(({ ask }) => ask), ...begun].sort((a, b) => a.row - b.row);
  const halted = agents.filter(({ status }) => status === "approval");
  const readable = inbox.filter(({ ask, intent, ephemeral }) =>
    ask?.outcome !== "open" && intent !== "todo" && !ephemeral
  );
  return (
    <aside class="inbox" aria-label="Inbox" tabIndex={-1}>
      <h2 class="heading">
        For you <small>{inbox_total + halted.length || ""}</small>
        {!REMOTE && readable.length > 1 && (
          <button
            type="button"
            class="link"
            onClick={() => act("mark_read", { message_ids: readable.map(({ message_id }) => message_id) })}
          >
            Mark {readable.length} read
          </button>
        )}
      </h2>
      {asked.map((entry) => <Letter key={entry.message_id} entry={entry} hasLeft={begun.includes(entry)} />)}
      {halted.map((agent) => <Halt key={agent.id} agent={agent} />)}
      {inbox.filter(({ ask }) => !ask).map((entry) => <Letter key={entry.message_id} entry={entry} />)}
      <ShowMore list="inbox" hidden={inbox_total - inbox.length} />
      {inbox_total + halted.length + begun.length === 0 && (
        <p class="quiet">
          Nothing waits for you. When an agent asks <code>human</code>, you answer here.
        </p>
      )}

      <h2 class="heading">
        Who owes what <small>{asks_total || ""}</small>
      </h2>
      {asks.map((debt) => <Owed key={debt.message_id} debt={debt} />)}
      <ShowMore list="asks" hidden={asks_total - asks.length} />
      {asks_total === 0 && <p class="quiet">No agent has an open ask.</p>}

      {schedules.length > 0 && (
        <h2 class="heading">
          Scheduled <small>{schedules_total}</small>
        </h2>
      )}
      {schedules.map((schedule) => <Due key={schedule.schedule_id} schedule={schedule} />)}
      <ShowMore list="schedules" hidden={schedules_total - schedules.length} />
    </aside>
  );
}

function Letter({ entry: listed, hasLeft }: { entry: Entry; hasLeft?: boolean }): VNode {
  const { overview, act, replyTo } = useBoard();
  const [isWhole, setWhole] = useState(false);
  const { message_id } = listed, draftName = `answer ${message_id}`, isBegun = useDraft(draftName).content !== "";
  const entry = useLive("detail", isWhole || hasLeft ? { message_id } : undefined).data?.entry ?? listed;
  const { from, ts, ask, ephemeral, truncated } = entry;
  const isAsk = ask?.outcome === "open" && isPerson(ask.holder), isTodo = entry.intent === "todo";
  return (
    <article class={`card ${isAsk || isTodo ? "asking" : ""}`}>
      <header>
        <Avatar party={from} />
        <Name party={from} />
        {isAsk && <span class="quiet">asks</span>}
        {isTodo && <span class="pill ask">To-do</span>}
        {entry.note && <span class="pill plain">Note</span>}
        <time>{ago(ts, overview.now)}</time>
        <IconButton icon="thread" label="Open its thread" onClick={() => openThread(message_id)} />
      </header>
      {ephemeral
        ? (
          <p class="quiet">
            <Prose text={`Ephemeral. Read it in a terminal: \`c2c read ${message_id.slice(0, 8)}\``} />
          </p>
        )
        : <Body entry={entry} />}
      {truncated && !isWhole && (
        <button type="button" class="link more" onClick={() => setWhole(true)}>
          Show all
        </button>
      )}
      {!REMOTE && (isAsk || isBegun) && <AnswerForm entry={entry} name={draftName} />}
      {!REMOTE && isTodo && <TodoActions todo={{ message_id, state: "human" }} />}
      {!REMOTE && !isAsk && !isBegun && !isTodo && !ephemeral && (
        <footer>
          {mayReplyTo(entry) && (
            <button type="button" class="link" onClick={() => (openThread(message_id), replyTo(entry))}>Reply</button>
          )}
          <button type="button" class="link" onClick={() => act("mark_read", { message_ids: [message_id] })}>
            Mark read
          </button>
        </footer>
      )}
    </article>
  );
}

function Halt({ agent }: { agent: Agent }): VNode {
  return (
    <article class="card halted">
      <header>
        <Avatar party={agent} />
        <Name party={agent} />
        <span class="quiet">needs approval</span>
      </header>
      {agent.approval
        ? (
          <>
            <p class="body">{agent.approval}</p>
            <p class="quiet">
              <Prose text="Decide in a terminal: `c2c approval-list`" />
            </p>
          </>
        )
        : <p class="quiet">It has stopped at a permission prompt. Answer that in its terminal.</p>}
    </article>
  );
}

function Owed({ debt: { message_id, from, holder, content, ts } }: { debt: AskSummary }): VNode {
  const { overview } = useBoard();
  const agent = overview.agents.find(({ id }) => id === holder.id);
  return (
    <article class="item">
      <header>
        <Name party={holder} />
        <span class="quiet">owes</span>
        {isPerson(from) ? <span class="name">you</span> : <Name party={from} />}
        <time>{ago(ts, overview.now)}</time>
      </header>
      <button type="button" class="text" title="Open its thread" onClick={() => openThread(message_id)}>
        <span>{content}</span>
      </button>
      {agent && (isStuck(agent) || agent.status === "ended") && (
        <span class={`status ${statusesOf(agent)[0]}`}>
          {agent.alias}: {STATUS_NAMES[statusesOf(agent)[0]!].toLowerCase()}
        </span>
      )}
    </article>
  );
}

function Due({ schedule }: { schedule: ScheduleSummary }): VNode {
  const { overview, act } = useBoard();
  const { schedule_id, from_peer, to_peer, to_id, kind, text, fire_at, cron, interval_s } = schedule;
  return (
    <article class="item">
      <header>
        <Icon name="later" />
        <Name party={{ alias: to_peer, id: to_id }} />
        {kind === "ask" && <span class="pill ask">Ask</span>}
        {kind === "note" && <span class="pill plain">Note</span>}
        <time title={fire_at}>in {span(Date.parse(fire_at!) / 1000 - overview.now)}</time>
        {!REMOTE && (
          <IconButton
            icon="close"
            label="Remove this schedule"
            onClick={() => act("unschedule", { schedule_id })}
          />
        )}
      </header>
      <p>{text}</p>
      <footer class="quiet">
        From {isPerson({ alias: from_peer }) ? "you" : from_peer}
        {cron && (
          <>
            , repeats <code>{cron}</code>
          </>
        )}
        {interval_s && `, repeats every ${span(interval_s)}`}
      </footer>
    </article>
  );
}
