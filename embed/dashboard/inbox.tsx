import { type Agent, type AskSummary, type Entry, REMOTE, type ScheduleSummary } from "./api.ts";
import { useBoard } from "./board.ts";
import { Icon } from "./icons.tsx";
import { useLive } from "./live.ts";
import { Body } from "./message.tsx";
import { Avatar, IconButton, Name, submitOnEnter } from "./parts.tsx";
import { useState, type VNode } from "./preact.ts";
import { TodoActions } from "./todo_card.tsx";
import { ago, isPerson, isStuck, isSystem, span, STATUS_NAMES, statusesOf } from "./words.ts";

/** What waits for the person, what the agents owe, and what is due later. */
export function Inbox(): VNode {
  const { overview: { agents, inbox, inbox_total, asks, asks_total, schedules }, act } = useBoard();
  const halted = agents.filter(({ status }) => status === "approval");
  const readable = inbox.filter(({ ask, intent, ephemeral }) =>
    ask?.outcome !== "open" && intent !== "todo" && !ephemeral
  );
  return (
    <aside class="inbox" aria-label="Inbox">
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
      {inbox.filter(({ ask }) => ask).map((entry) => <Letter key={entry.message_id} entry={entry} />)}
      {halted.map((agent) => <Halt key={agent.id} agent={agent} />)}
      {inbox.filter(({ ask }) => !ask).map((entry) => <Letter key={entry.message_id} entry={entry} />)}
      {inbox_total > inbox.length && <p class="quiet">and {inbox_total - inbox.length} more</p>}
      {inbox_total + halted.length === 0 && (
        <p class="quiet">
          Nothing waits for you. When an agent asks <code>human</code>, you answer here.
        </p>
      )}

      <h2 class="heading">
        Who owes what <small>{asks_total || ""}</small>
      </h2>
      {asks.map((debt) => <Owed key={debt.message_id} debt={debt} />)}
      {asks_total > asks.length && <p class="quiet">and {asks_total - asks.length} more</p>}
      {asks_total === 0 && <p class="quiet">No agent has an open ask.</p>}

      {schedules.length > 0 && (
        <h2 class="heading">
          Scheduled <small>{schedules.length}</small>
        </h2>
      )}
      {schedules.map((schedule) => <Due key={schedule.schedule_id} schedule={schedule} />)}
    </aside>
  );
}

function Letter({ entry }: { entry: Entry }): VNode {
  const { overview, act, replyTo } = useBoard();
  const [isWhole, setWhole] = useState(false);
  const { message_id, from, ts, ask, ephemeral, truncated } = entry;
  const isAsk = ask?.outcome === "open" && isPerson(ask.holder), isTodo = entry.intent === "todo";
  return (
    <article class={`card ${isAsk || isTodo ? "asking" : ""}`}>
      <header>
        <Avatar party={from} />
        <Name party={from} />
        {isAsk && <span class="quiet">asks</span>}
        {isTodo && <span class="pill ask">To-do</span>}
        <time>{ago(ts, overview.now)}</time>
      </header>
      {ephemeral
        ? (
          <p class="quiet">
            Ephemeral. Read it in a terminal: <code>c2c read {message_id.slice(0, 8)}</code>
          </p>
        )
        : isWhole
        ? <WholeBody entry={entry} />
        : <Body entry={entry} />}
      {truncated && !isWhole && (
        <button type="button" class="link more" onClick={() => setWhole(true)}>
          Show all
        </button>
      )}
      {!REMOTE && isAsk && <AnswerForm entry={entry} />}
      {!REMOTE && isTodo && <TodoActions todo={{ message_id, state: "human" }} />}
      {!REMOTE && !isAsk && !isTodo && !ephemeral && (
        <footer>
          {!isSystem(from) && <button type="button" class="link" onClick={() => replyTo(entry)}>Reply</button>}
          <button type="button" class="link" onClick={() => act("mark_read", { message_ids: [message_id] })}>
            Mark read
          </button>
        </footer>
      )}
    </article>
  );
}

function WholeBody({ entry }: { entry: Entry }): VNode {
  return <Body entry={useLive("detail", { message_id: entry.message_id }).data?.entry ?? entry} />;
}

function AnswerForm({ entry: { message_id, from } }: { entry: Entry }): VNode {
  const { act } = useBoard();
  const [content, setContent] = useState("");
  const [isSending, setSending] = useState(false);
  const isReady = !isSending && content.trim() !== "";
  const close = async (declines: boolean): Promise<void> => {
    if (!isReady) return;
    setSending(true);
    setSending(await act("answer", { message_id, content, declines }));
  };
  return (
    <form onSubmit={(event) => (event.preventDefault(), close(false))}>
      <textarea
        rows={1}
        aria-label={`Your answer to ${from.alias}`}
        placeholder="Your answer, or why not…"
        value={content}
        onInput={(event) => setContent(event.currentTarget.value)}
        onKeyDown={submitOnEnter}
      />
      <button type="button" class="button" disabled={!isReady} onClick={() => close(true)}>Decline</button>
      <button type="submit" class="button primary" disabled={!isReady}>Answer</button>
    </form>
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
              Decide in a terminal: <code>c2c approval-list</code>
            </p>
          </>
        )
        : <p class="quiet">It has stopped at a permission prompt. Answer that in its terminal.</p>}
    </article>
  );
}

function Owed({ debt: { from, holder, content, ts } }: { debt: AskSummary }): VNode {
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
      <p>{content}</p>
      {agent && (isStuck(agent) || agent.status === "ended") && (
        <span class={`status ${statusesOf(agent)[0]}`}>
          {agent.alias}: {STATUS_NAMES[statusesOf(agent)[0]!].toLowerCase()}
        </span>
      )}
    </article>
  );
}

function Due({ schedule: { schedule_id, to_peer, text, fire_at, cron } }: { schedule: ScheduleSummary }): VNode {
  const { overview, act } = useBoard();
  return (
    <article class="item">
      <header>
        <Icon name="later" />
        <span class="name">{to_peer}</span>
        {cron && <code>{cron}</code>}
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
    </article>
  );
}
