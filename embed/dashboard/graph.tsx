import type { ConflictSummary, Flow, Party } from "./api.ts";
import { useBoard } from "./board.ts";
import { ICON_PATHS } from "./icons.tsx";
import { labelOf } from "./names.ts";
import { hueOf, initialsOf } from "./parts.tsx";
import { useLayoutEffect, useRef, useState, type VNode } from "./preact.ts";
import { counted, isPerson } from "./words.ts";

interface Point {
  x: number;
  y: number;
}

interface Node extends Point {
  key: string;
  party: Party;
  total: number;
  angle: number;
}

/** Two agents whose work conflicts. */
export interface Clash {
  between: [Party, Party];
  files: number;
}

const MOST_NODES = 24;
// With more arrows than this, only those of the party under the pointer say how many messages they stand for.
const MOST_COUNTS = 14;
const LARGEST_RADIUS = 170;
// With more nodes than this, their names point away from the centre.
const MOST_LEVEL_LABELS = 10;
const NARROW_WIDTH = 520;
const CHARACTER_WIDTH = 7;
const CLASH_BEND = 32;

/** Each two agents that are on opposite sides of a conflict. */
export function clashesOf(conflicts: readonly ConflictSummary[]): Clash[] {
  return conflicts.flatMap(({ ours, theirs, files_total: files }) =>
    ours.agents.flatMap((one) => theirs.agents.map((other): Clash => ({ between: [one, other], files })))
  );
}

/** The busiest parties on a ring, with an arrow for each direction in which mail has gone, and a line for each clash. */
export function Graph({ flows, clashes }: { flows: readonly Flow[]; clashes: readonly Clash[] }): VNode {
  const { overview, select } = useBoard(), { agents } = overview;
  const [pointed, point] = useState<string>();
  // It is drawn for the room that there is, since scaling it down would make the names too small to read.
  const picture = useRef<SVGSVGElement>(null), [width, setWidth] = useState(NARROW_WIDTH);
  useLayoutEffect(() => {
    const observer = new ResizeObserver(([entry]) => setWidth((old) => entry!.contentRect.width || old));
    observer.observe(picture.current!);
    return () => observer.disconnect();
  }, []);
  const isNarrow = width < NARROW_WIDTH, longestLabel = isNarrow ? 11 : 20;
  const placeOf = (party: Party): number => agents.find(({ id }) => id === party.id)?.broker_id ?? 0;
  const parties = partiesOf(flows, clashes),
    shown = parties.slice(0, isNarrow ? MOST_NODES / 2 : MOST_NODES)
      .sort((a, b) => placeOf(a.party) - placeOf(b.party) || a.party.alias.localeCompare(b.party.alias));
  const isRadial = shown.length > (isNarrow ? 6 : MOST_LEVEL_LABELS), margin = longestLabel * CHARACTER_WIDTH + 22;
  const isStacked = isNarrow && !isRadial;
  const largest = isRadial ? LARGEST_RADIUS : Math.min(LARGEST_RADIUS, innerHeight / 2 - 80);
  const radius = Math.max(60, Math.min(largest, width / 2 - (isStacked ? margin / 2 : margin)));
  const height = 2 * (radius + (isRadial ? margin : 46));
  const nodes = new Map(shown.map((node, at): [string, Node] => {
    const angle = 2 * Math.PI * at / shown.length - (shown.length === 2 ? Math.PI : Math.PI / 2);
    return [node.key, { ...node, angle, x: radius * Math.cos(angle), y: radius * Math.sin(angle) }];
  }));
  const size = Math.min(isNarrow && isRadial ? 13 : 18, 0.72 * Math.PI * radius / shown.length);
  const arrows = flows.flatMap(({ from, to, count }) => {
    const start = nodes.get(keyOf(from)), end = nodes.get(keyOf(to));
    return start && end && start !== end ? [{ start, end, count }] : [];
  });
  const most = Math.max(...arrows.map(({ count }) => count));

  return (
    <>
      <svg
        ref={picture}
        class="graph"
        height={height}
        viewBox={`${-width / 2} ${-height / 2} ${width} ${height}`}
        role="group"
        aria-label="Who talks to whom"
      >
        {arrows.map(({ start, end, count }) => {
          const isPointed = pointed === start.key || pointed === end.key;
          const { line, head, middle } = curve(start, end, size), weight = Math.sqrt(count / most);
          return (
            <g
              key={`${start.key} ${end.key}`}
              class={`arrow ${pointed && !isPointed ? "faint" : ""}`}
              style={hueOf(start.party)}
            >
              <title>{`${start.party.alias} to ${end.party.alias}: ${counted(count, "message")}`}</title>
              <path class="line" d={line} stroke-width={0.6 + weight * size / 7} />
              <path d={head} />
              {(isPointed || (arrows.length <= MOST_COUNTS && !(isNarrow && isRadial))) && (
                <text {...middle}>{count}</text>
              )}
            </g>
          );
        })}
        {clashes.map(({ between, files }) => {
          const [start, end] = between.map((party) => nodes.get(keyOf(party)));
          if (!start || !end) return null;
          const isFaint = pointed !== undefined && pointed !== start.key && pointed !== end.key;
          return <ClashLine key={`${start.key} ${end.key}`} start={start} end={end} files={files} isFaint={isFaint} />;
        })}
        {[...nodes.values()].map((node) => {
          const label = labelOf(node.party, overview);
          const text = label.length > longestLabel ? shortened(label, longestLabel) : label;
          const open = (): unknown => agents.some(({ id }) => id === node.party.id) && select(node.party.id);
          return (
            <g
              key={node.key}
              class="node"
              style={hueOf(node.party)}
              transform={`translate(${node.x} ${node.y})`}
              role="button"
              tabindex={0}
              aria-label={`${label}: ${counted(node.total, "message")}`}
              onPointerEnter={() => point(node.key)}
              onPointerLeave={() => point(undefined)}
              onFocus={() => point(node.key)}
              onBlur={() => point(undefined)}
              onClick={open}
              onKeyDown={({ key }) => key === "Enter" && open()}
            >
              <title>{label}</title>
              <circle r={size} />
              <text class="initials" font-size={size * 0.68}>{initialsOf(node.party)}</text>
              {!isPerson(node.party) && (
                <Label
                  text={text}
                  angle={node.angle}
                  gap={size + 7}
                  layout={isRadial ? "radial" : isStacked ? "stacked" : "level"}
                />
              )}
            </g>
          );
        })}
      </svg>
      {parties.length > shown.length && <p class="quiet caption">The busiest {shown.length} of {parties.length}</p>}
    </>
  );
}

function ClashLine({ start, end, files, isFaint }: { start: Node; end: Node; files: number; isFaint: boolean }): VNode {
  const { showConflicts } = useBoard();
  const label = `${start.party.alias} conflicts with ${end.party.alias} in ${counted(files, "file")}`;
  // It bends outwards, clear of the arrows between the same two.
  const outwards = start.x * end.y > start.y * end.x ? -CLASH_BEND : CLASH_BEND;
  const aside = outwards / Math.hypot(end.x - start.x, end.y - start.y);
  const middle = { x: (start.x + end.x) / 2, y: (start.y + end.y) / 2 };
  const x = middle.x - (end.y - start.y) * aside, y = middle.y + (end.x - start.x) * aside;
  return (
    <g
      class={`clash ${isFaint ? "faint" : ""}`}
      role="button"
      tabindex={0}
      aria-label={label}
      onClick={() => showConflicts(start.party.id)}
      onKeyDown={({ key }) => key === "Enter" && showConflicts(start.party.id)}
    >
      <title>{label}</title>
      <path class="line" d={`M${start.x} ${start.y}Q${2 * x - middle.x} ${2 * y - middle.y} ${end.x} ${end.y}`} />
      <circle cx={x} cy={y} r={9} />
      <path d={ICON_PATHS.conflicts} transform={`translate(${x - 6} ${y - 6}) scale(0.5)`} />
    </g>
  );
}

/** Keeps a name's end too, which is often all that tells it from another. */
function shortened(name: string, length: number): string {
  const half = Math.floor((length - 1) / 2);
  return `${name.slice(0, half)}…${name.slice(-half)}`;
}

function Label(
  { text, angle, gap, layout }: { text: string; angle: number; gap: number; layout: "radial" | "stacked" | "level" },
): VNode {
  if (layout === "stacked") {
    return <text class="label" y={(gap + 5) * (Math.sin(angle) < -0.01 ? -1 : 1)} text-anchor="middle">{text}</text>;
  }
  const across = Math.cos(angle), isLeft = across < -0.01;
  if (layout === "radial") {
    const degrees = angle * 180 / Math.PI + (isLeft ? 180 : 0);
    return (
      <text
        class="label"
        transform={`rotate(${degrees})`}
        x={isLeft ? -gap : gap}
        text-anchor={isLeft ? "end" : "start"}
      >
        {text}
      </text>
    );
  }
  const anchor = Math.abs(across) < 0.3 ? "middle" : isLeft ? "end" : "start";
  return <text class="label" x={gap * across} y={(gap + 5) * Math.sin(angle)} text-anchor={anchor}>{text}</text>;
}

function keyOf({ id, alias }: Party): string {
  return id === undefined ? alias : `#${id}`;
}

/** Everyone who is in a conflict, then everyone who has sent or been sent mail, the busiest first. */
function partiesOf(flows: readonly Flow[], clashes: readonly Clash[]): Pick<Node, "key" | "party" | "total">[] {
  const clashing = clashes.flatMap(({ between }) => between), urgent = new Set(clashing.map(keyOf));
  const ends = [
    ...clashing.map((party) => ({ party, count: 0 })),
    ...flows.flatMap(({ from, to, count }) => [{ party: from, count }, { party: to, count }]),
  ];
  return [...Map.groupBy(ends, ({ party }) => keyOf(party))]
    .map(([key, own]) => ({ key, party: own[0]!.party, total: own.reduce((sum, { count }) => sum + count, 0) }))
    .sort((a, b) => Number(urgent.has(b.key)) - Number(urgent.has(a.key)) || b.total - a.total);
}

/** An arrow that bends inwards, and to its own right, so that the one which comes back lies beside it. */
function curve(start: Point, end: Point, nodeSize: number): { line: string; head: string; middle: Point } {
  const length = Math.hypot(end.x - start.x, end.y - start.y), aside = nodeSize * 1.2 / length;
  const bend = {
    x: (start.x + end.x) * 0.35 - (end.y - start.y) * aside,
    y: (start.y + end.y) * 0.35 + (end.x - start.x) * aside,
  };
  const near = (node: Point, along: number, across = 0): string => {
    const distance = Math.hypot(bend.x - node.x, bend.y - node.y);
    const x = (bend.x - node.x) / distance, y = (bend.y - node.y) / distance;
    return `${node.x + x * along - y * across} ${node.y + y * along + x * across}`;
  };
  const tip = nodeSize + 3, base = tip + nodeSize / 2, wing = nodeSize / 4;
  return {
    line: `M${near(start, tip)}Q${bend.x} ${bend.y} ${near(end, base)}`,
    head: `M${near(end, tip)}L${near(end, base, wing)}L${near(end, base, -wing)}Z`,
    middle: { x: (start.x + 2 * bend.x + end.x) / 4, y: (start.y + 2 * bend.y + end.y) / 4 },
  };
}
