import type { ConflictDetail, ConflictKind, ConflictSide, Excerpt } from "./api.ts";
import { nameOf } from "./overlaps.tsx";
import { hueOf } from "./parts.tsx";
import { useState, type VNode } from "./preact.ts";
import { counted } from "./words.ts";

interface FileProps {
  file: ConflictDetail["files"][number];
  sides: Pick<ConflictDetail, "ours" | "theirs">;
  startsOpen: boolean;
}

const KIND_NAMES: Record<ConflictKind, string> = {
  content: "Both changed the same lines",
  "add/add": "Both added this file",
  "modify/delete": "One changed it, and the other deleted it",
  rename: "Renamed in a way that cannot be merged",
  binary: "Both changed this binary file",
  submodule: "They point this submodule at different commits",
  type: "A file, folder or link on one side, and another kind on the other",
};

/** A file that cannot be merged: why not and, where it is about lines, both versions side by side. */
export function ConflictedFile({ file, sides, startsOpen }: FileProps): VNode {
  const [isOpen, setOpen] = useState(startsOpen);
  const { path, theirPath, kind, hunks, hunks_total } = file;
  const heading = (
    <>
      <span class="path">{path}</span>
      {theirPath && (
        <span class="quiet">
          <span class="path">{theirPath}</span> for {nameOf(sides.theirs)}
        </span>
      )}
      <span class="quiet kind">{KIND_NAMES[kind] ?? kind}</span>
    </>
  );
  if (hunks.length === 0) return <p class="file heading-only">{heading}</p>;
  return (
    <details class="file" open={isOpen} onToggle={(event) => setOpen(event.currentTarget.open)}>
      <summary>{heading}</summary>
      {isOpen && hunks.map(({ ours, theirs }, at) => (
        <div key={at} class="hunk">
          <Version side={sides.ours} excerpt={ours} />
          <Version side={sides.theirs} excerpt={theirs} />
        </div>
      ))}
      {hunks_total > hunks.length && <p class="quiet rest">And {counted(hunks_total - hunks.length, "more place")}.</p>}
    </details>
  );
}

function Version({ side, excerpt: { start, count, text, isCut } }: { side: ConflictSide; excerpt: Excerpt }): VNode {
  const lines = text.split("\n", count), [agent] = side.agents;
  return (
    <figure class={`version ${agent ? "" : "base"}`} style={agent && hueOf(agent)}>
      <figcaption>{nameOf(side)}</figcaption>
      {lines.map((line, at) => (
        <div key={at} class="code">
          <span class="number">{start + at}</span>
          <span class="text">{line}</span>
        </div>
      ))}
      {count === 0 && <p class="quiet">Removed these lines, before line {start}</p>}
      {isCut && <p class="quiet">Cut off. It runs to line {start + count - 1}</p>}
    </figure>
  );
}
