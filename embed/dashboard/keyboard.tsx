import { IconButton } from "./parts.tsx";
import { Fragment, useEffect, type VNode } from "./preact.ts";

/** Keys, each with what it does in words and in deed. */
export type Shortcuts = Record<string, readonly [help: string, run: () => void]>;

/** Opens the list of keys. */
export function showShortcuts(): void {
  dialog().showModal();
}

/** Listens for keys that are pressed outside any field, and holds the dialog that lists them. */
export function Keyboard({ shortcuts }: { shortcuts: Shortcuts }): VNode {
  useEffect(() => {
    const onKey = (event: KeyboardEvent): void => {
      if (event.ctrlKey || event.metaKey || event.altKey || event.isComposing || dialog().open) return;
      const field = (event.target as Element).closest<HTMLElement>("input, textarea, select");
      if (field) return void (event.key === "Escape" && field.blur());
      if (!Object.hasOwn(shortcuts, event.key)) return;
      event.preventDefault();
      shortcuts[event.key]![1]();
    };
    document.addEventListener("keydown", onKey);
    return () => document.removeEventListener("keydown", onKey);
  });
  return (
    <dialog id="shortcuts" aria-label="Keyboard shortcuts">
      <header>
        <h2>Keyboard shortcuts</h2>
        <IconButton icon="close" label="Close" onClick={() => dialog().close()} />
      </header>
      <dl>
        {Object.entries(shortcuts).map(([key, [help]]) => (
          <Fragment key={key}>
            <dt>
              <kbd>{key.replace("Escape", "Esc")}</kbd>
            </dt>
            <dd>{help}</dd>
          </Fragment>
        ))}
      </dl>
    </dialog>
  );
}

function dialog(): HTMLDialogElement {
  return document.querySelector("#shortcuts")!;
}
