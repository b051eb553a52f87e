import { matchesIn, termsIn } from "../../src/util/matches.ts";
import type { Entry } from "./api.ts";
import { type Block, blocksOf, roleOf } from "./blocks.ts";
import { type ComponentChildren, useMemo, type VNode } from "./preact.ts";
import { isSystem } from "./words.ts";

/** A message's body, as text whatever it holds, with the words of a search marked. */
export function Body({ entry, words, isCut }: { entry: Entry; words?: string; isCut?: boolean }): VNode {
  const { ephemeral, from, intent, content, truncated } = entry;
  if (ephemeral && isSystem(from)) return <p class="body quiet">A ping, to test that mail wakes it.</p>;
  if (ephemeral) return <p class="body quiet">Ephemeral: only its recipient gets the text.</p>;
  if (intent === "conflict" && !words) return <ConflictNotice text={content} />;
  // An excerpt from the middle may begin inside a fence.
  if (words && truncated && content.startsWith("…")) return <p class="body">{marked(content, termsIn(words))}</p>;
  return <Formatted text={content} words={words} isCut={isCut} />;
}

/** Anyone's text, with its code and diffs set apart. */
export function Formatted({ text, words = "", isCut }: { text: string; words?: string; isCut?: boolean }): VNode {
  const parts = useMemo(
    () => blocksOf(text).map((block, at) => <Part key={at} block={block} terms={termsIn(words)} />),
    [text, words],
  );
  return <div class={`body ${isCut ? "cut" : ""}`}>{parts}</div>;
}

function Part({ block: { type, lines }, terms }: { block: Block; terms: readonly string[] }): VNode {
  if (type === "diff") {
    return (
      <pre class="diff">
        {lines.map((line, at) => <span key={at} class={roleOf(line)}>{marked(`${line}\n`, terms)}</span>)}
      </pre>
    );
  }
  const text = lines.join("\n");
  if (type === "code") return <pre>{marked(text, terms)}</pre>;
  return (
    <p>
      {text.split(/(?<!`)`([^`\n]+)`(?!`)/).map((part, at) =>
        at % 2 ? <code key={at}>{marked(part, terms)}</code> : marked(part, terms)
      )}
    </p>
  );
}

function marked(text: string, terms: readonly string[]): ComponentChildren {
  const parts: ComponentChildren[] = [];
  let done = 0;
  for (const [start, end] of matchesIn(text, terms)) {
    parts.push(text.slice(done, start), <mark key={end}>{text.slice(Math.max(start, done), end)}</mark>);
    done = end;
  }
  return [...parts, text.slice(done)];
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
