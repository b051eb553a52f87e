import type { VNode } from "./preact.ts";

/** Each icon's outline, in a square of 24. */
export const ICON_PATHS = {
  agents:
    "M9 11a3.5 3.5 0 1 0 0-7 3.5 3.5 0 0 0 0 7ZM3 20c0-7.5 12-7.5 12 0M16 4.5c3.5 1 3.5 5 0 6M18 14.5c2 1 3 2.5 3 5.5",
  timeline: "M4 5h16v11H10l-4 4v-4H4Z",
  turns: "m5 7 5 5-5 5M13 17h6",
  inbox: "M4 13 6.5 5h11L20 13v6H4Zm0 0h5c0 3.5 6 3.5 6 0h5",
  network:
    "M12 8a2.5 2.5 0 1 0 0-5 2.5 2.5 0 0 0 0 5ZM5 21a2.5 2.5 0 1 0 0-5 2.5 2.5 0 0 0 0 5Zm14 0a2.5 2.5 0 1 0 0-5 2.5 2.5 0 0 0 0 5ZM10.8 8 6.2 16m7-8 4.6 8M7.5 18.5h9",
  conflicts: "M13.5 3 5 13.5h6L10.5 21 19 10.5h-6Z",
  todos: "M4 4h16v16H4Zm4 4v8m4-8v4m4-4v6",
  claim: "M6 21V4h12l-3 4.5 3 4.5H6",
  search: "M11 17a6 6 0 1 0 0-12 6 6 0 0 0 0 12Zm9 3-4.5-4.5",
  pause: "M9 6v12m6-12v12",
  resume: "M8 5v14l11-7Z",
  theme: "M20 14A8 8 0 1 1 10 4c-2.5 6.5 3.5 12.5 10 10Z",
  keys: "M3 6h18v12H3Zm4 4h.01M10.3 10h.01M13.7 10h.01M17 10h.01M8 14h8",
  close: "m6 6 12 12M18 6 6 18",
  back: "M19 12H5m6-6-6 6 6 6",
  reply: "m9 6-5 5 5 5M4 11h10c4 0 6 3 6 7",
  thread: "M4 4h12v8H9l-3 3v-3H4Zm15 4h1v9h-2v3l-3-3h-5v-2",
  arrow: "M5 12h14m-5-5 5 5-5 5",
  branch:
    "M7 4v11m0 5a2.5 2.5 0 1 0 0-5 2.5 2.5 0 0 0 0 5ZM17 9a2.5 2.5 0 1 0 0-5 2.5 2.5 0 0 0 0 5Zm0 0c0 5-4 8-7.5 8.5",
  later: "M12 20a8 8 0 1 0 0-16 8 8 0 0 0 0 16Zm0-12v4l3 2",
  ping: "M3 12h4l3-7 4 14 3-7h4",
  quiet: "M12 20a8 8 0 1 0 0-16 8 8 0 0 0 0 16Zm-4-8h8",
  done: "m5 12.5 4.5 4.5L19 7.5",
};

/** The name of an icon. */
export type IconName = keyof typeof ICON_PATHS;

/** A line drawing in the colour of the text. */
export function Icon({ name }: { name: IconName }): VNode {
  return (
    <svg class="icon" viewBox="0 0 24 24" aria-hidden="true">
      <path d={ICON_PATHS[name]} />
    </svg>
  );
}
