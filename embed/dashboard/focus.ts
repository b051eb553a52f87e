import { useLayoutEffect } from "./preact.ts";

/** Moves the focus to an element, once the page has been drawn anew. */
export function focusSoon(selector: string): void {
  setTimeout(() => document.querySelector<HTMLElement>(selector)?.focus());
}

/**
 * Keeps the focus through a component's redrawing. An element that moves, or is made again under the same id, gets it
 * back. If the element is gone, the area around it gets the focus, so that Tab goes on from there.
 */
export function useKeptFocus(): void {
  const focused = document.activeElement as HTMLElement | null;
  const area = focused?.parentElement?.closest<HTMLElement>("[tabindex='-1']");
  useLayoutEffect(() => {
    if (!focused || focused === document.body) return;
    for (const next of [focused, document.getElementById(focused.id), area]) {
      if (document.activeElement === document.body) next?.focus({ preventScroll: true });
    }
  });
}
