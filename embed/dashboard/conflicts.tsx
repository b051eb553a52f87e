import type { ConflictDetail, ConflictReport, ConflictSide } from "./api.ts";
import { useBoard } from "./board.ts";
import { Claims } from "./claims.tsx";
import { ConflictedFile } from "./conflicted_file.tsx";
import { Icon } from "./icons.tsx";
import { useLive } from "./live.ts";
import { nameOf } from "./overlaps.tsx";
import { Avatar, Empty, Name, Prose, Trouble } from "./parts.tsx";
import type { VNode } from "./preact.ts";
import { counted } from "./words.ts";

// With more files than this, only the first one of a conflict starts open.
const FILES_OPEN = 3;

/** The merge conflicts and the claims of the selected agent, or of all. */
export function Conflicts(): VNode {
  const { selected } = useBoard();
  // A watcher that ends writes nothing.
  const { data, error } = useLive("conflicts", { peer_id: selected?.id }, { onTicks: true });
  const hidden = data ? data.conflicts_total - data.conflicts.length : 0;
  return (
    <div class="conflicts" role="region" aria-label="Conflicts and claims" tabIndex={-1}>
      <h2>Merge conflicts</h2>
      <Trouble text={error} />
      {data?.problems.map((problem) => <p key={problem} class="remedy halted">{problem}</p>)}
      {data?.conflicts.map((conflict) => <Conflict key={keyOf(conflict)} conflict={conflict} />)}
      {hidden > 0 && <More what={counted(hidden, "more conflict")} />}
      {data?.conflicts_total === 0 && <NoConflicts report={data} />}
      <Claims />
    </div>
  );
}

function keyOf({ ours, theirs }: ConflictDetail): string {
  return JSON.stringify([ours.worktree, theirs.worktree]);
}

function Conflict({ conflict }: { conflict: ConflictDetail }): VNode {
  const { overview: { places } } = useBoard();
  const { ours, theirs, files, files_total, broker_id } = conflict;
  const place = places.find(({ id }) => id === broker_id)?.name;
  return (
    <article class="conflict" aria-label={`${nameOf(ours)} and ${nameOf(theirs)}`}>
      <header>
        <Side side={ours} />
        <Icon name="conflicts" />
        <Side side={theirs} />
        <span class="quiet">{[place, counted(files_total, "file")].filter(Boolean).join(" · ")}</span>
      </header>
      {files.map((file, at) => (
        <ConflictedFile
          key={file.path}
          file={file}
          sides={conflict}
          startsOpen={at === 0 || files_total <= FILES_OPEN}
        />
      ))}
      {files_total > files.length && <More what={counted(files_total - files.length, "more file")} />}
    </article>
  );
}

function Side({ side: { agents, branch, worktree } }: { side: ConflictSide }): VNode {
  return (
    <span class="side" title={worktree}>
      {agents[0] ? <Avatar party={agents[0]} /> : <span class="name">Base branch</span>}
      {agents.map((party) => <Name key={party.id} party={party} />)}
      {branch && (
        <span class="quiet">
          <Icon name="branch" />
          {branch}
        </span>
      )}
    </span>
  );
}

function More({ what }: { what: string }): VNode {
  return (
    <p class="quiet rest">
      <Prose text={`And ${what}, which \`c2c conflicts\` lists.`} />
    </p>
  );
}

function NoConflicts({ report: { watched, problems } }: { report: ConflictReport }): VNode {
  const { selected } = useBoard();
  if (watched > 0) {
    return (
      <Empty icon="done" title={selected ? `No conflict is known for ${selected.alias}` : "No conflicts"}>
        <p>c2c is watching {counted(watched, "worktree")}. A conflict appears here as soon as it is written.</p>
      </Empty>
    );
  }
  return (
    <Empty icon="conflicts" title="No worktree is being watched">
      {problems.length === 0 && (
        <p>
          <Prose text="c2c looks for conflicts while two agents work in one repository, or one works off its base branch. If they do, `c2c doctor` says what is wrong." />
        </p>
      )}
    </Empty>
  );
}
