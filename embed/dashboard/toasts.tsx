import { type ActionResult, request } from "./api.ts";
import type { Board } from "./board.ts";
import { IconButton, Prose } from "./parts.tsx";
import { useEffect, useState, type VNode } from "./preact.ts";

const SHOWN_MS = 4000;
const WARNING_SHOWN_MS = 15_000;

/** Gives the means to act, and the toast that says what came of the latest action. */
export function useActions(): { act: Board["act"]; toast: VNode } {
  const [outcome, tell] = useState<ActionResult>();
  useEffect(() => {
    const timer = setTimeout(() => tell(undefined), outcome?.is_warning ? WARNING_SHOWN_MS : SHOWN_MS);
    return () => clearTimeout(timer);
  }, [outcome]);
  return {
    async act(name, input): Promise<boolean> {
      try {
        tell(await request<ActionResult>(name, input));
        return true;
      } catch (error) {
        tell({ text: (error as Error).message, is_warning: true });
        return false;
      }
    },
    toast: (
      <div class="toasts" role="status">
        {outcome && (
          <p class={`toast ${outcome.is_warning ? "warning" : ""}`}>
            <span>
              <Prose text={outcome.text} />
            </span>
            <IconButton icon="close" label="Dismiss" onClick={() => tell(undefined)} />
          </p>
        )}
      </div>
    ),
  };
}
