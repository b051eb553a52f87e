import type { Agent, Chat } from "./api.ts";
import { Formatted } from "./body.tsx";
import { useLive } from "./live.ts";
import { Empty, Prose } from "./parts.tsx";
import type { VNode } from "./preact.ts";
import { clock, span } from "./words.ts";

const CAUSES = { person: "Prompt", mail: "Woken by mail", client: "Begun by the client" };

/** The prompts that an agent was given, and its final answers. */
export function Turns({ agent }: { agent: Agent }): VNode {
  const { data, error } = useLive("chat", { peer_id: agent.id });
  if (data?.turns.length) {
    return (
      <div class="feed">
        <div>
          {data.turns.map((turn) => (
            <Turn key={turn.id} turn={turn} isWorking={data.is_capturing && agent.status === "busy"} />
          ))}
          {!data.is_capturing && <h3 class="day">Capture is off</h3>}
        </div>
      </div>
    );
  }
  return (
    <div class="feed centred">
      {error && <Empty icon="turns" title={error} />}
      {data?.is_capturing && <Empty icon="turns" title={`The next turn of ${agent.alias} appears here`} />}
      {data && !data.is_capturing && (
        <Empty icon="turns" title="Chat turns are not being kept">
          <p>c2c can keep each prompt and final answer, on this machine. To turn that on, run:</p>
          <p>
            <Prose text="`c2c config set captureTurns true --global`" />
          </p>
        </Empty>
      )}
    </div>
  );
}

function Turn({ turn, isWorking }: { turn: Chat["turns"][number]; isWorking: boolean }): VNode {
  const { cause, prompt, answer, started_at, ended_at, withheld } = turn;
  const remark = withheld
    ? "Not kept, since ephemeral mail passed through this turn."
    : ended_at === undefined && isWorking
    ? "Working…"
    : "Its client reported no answer.";
  return (
    <article class="turn">
      <header class="quiet">
        {CAUSES[cause]} · {clock(started_at)}
        {ended_at !== undefined && answer && ` · took ${span(ended_at - started_at)}`}
      </header>
      {prompt && <p class="body prompt">{prompt}</p>}
      {answer ? <Formatted text={answer} /> : <p class="body quiet">{remark}</p>}
    </article>
  );
}
