import type { Address } from "./address.ts";
import type { Entry } from "./api.ts";
import { useEffect, useState } from "./preact.ts";

/** Something that the person is writing. It lasts for as long as the tab does, through reloads. */
export interface Draft {
  content: string;
  /** It changes with every edit, so c2c can tell a second try from a second message. */
  key?: string;
  to?: string;
  kind?: "message" | "ask" | "note";
  when?: string;
  /** The message that it answers. */
  parent?: Entry;
  /** The ids of the to-dos that it is to come after. */
  after?: string[];
}

const drafts: Record<string, Draft> = JSON.parse(sessionStorage.drafts ?? "{}");
const edits = new EventTarget();

/** The name of the composer's draft. Each thread and each agent has its own. */
export function draftNameAt({ thread, agent }: Address): string {
  return thread ? `thread ${thread}` : `agent ${agent ?? "any"}`;
}

/** Changes a draft. */
export function editDraft(name: string, changes: Partial<Draft>): void {
  drafts[name] = { content: "", ...drafts[name], ...changes, key: crypto.randomUUID() };
  save();
}

/** Empties a draft but for its recipient, unless the person has gone on writing since it was `sent`. */
export function clearDraft(name: string, sent?: Draft): void {
  if (sent && drafts[name]?.key !== sent.key) return;
  const to = sent?.to;
  if (to === undefined) delete drafts[name];
  else drafts[name] = { content: "", to };
  save();
}

/** All drafts by name, as they change. */
export function useDrafts(): Readonly<Record<string, Draft>> {
  const [, redraw] = useState({});
  useEffect(() => {
    const update = (): void => redraw({});
    edits.addEventListener("edit", update);
    update();
    return () => edits.removeEventListener("edit", update);
  }, []);
  return drafts;
}

/** One draft, as it changes. */
export function useDraft(name: string): Draft {
  return useDrafts()[name] ?? { content: "" };
}

function save(): void {
  edits.dispatchEvent(new Event("edit"));
  try {
    sessionStorage.drafts = JSON.stringify(drafts);
  } catch {
    // They are over the browser's quota. A reload must not bring back older ones, which may have been sent.
    sessionStorage.removeItem("drafts");
  }
}
