import { useEffect, useState } from "./preact.ts";

/** Whether c2c is telling of changes, has gone quiet, or has closed the connection. */
export type Connection = "live" | "silent" | "closed";

// The server says something every 3 s.
const SILENCE_MS = 8000;
const RECONNECT_MS = 1000;

/** Has a `change` when something was stored, a `tick` now and then, and a `state` for the connection. */
export const news = new EventTarget();

let state: Connection = "live", clockOffset = 0;

/** The time by the server's clock, which through a tunnel may not be the browser's. */
export function serverTime(): number {
  return Date.now() + clockOffset;
}

/** The state of the connection. */
export function useConnection(): Connection {
  const [, show] = useState(state);
  useEffect(() => {
    const update = (): void => show(state);
    news.addEventListener("state", update);
    update();
    return () => news.removeEventListener("state", update);
  }, []);
  return state;
}

/** Listens to c2c for as long as the page is open. */
export function connect(): void {
  const socket = new WebSocket(new URL("events", location.href).href.replace(/^http/, "ws"));
  const giveUp = (why: Connection): void => {
    clearTimeout(watchdog);
    socket.onmessage = socket.onclose = null;
    socket.close();
    enter(why);
    setTimeout(connect, RECONNECT_MS);
  };
  let watchdog = setTimeout(giveUp, SILENCE_MS, "silent");
  socket.onclose = () => giveUp("closed");
  socket.onmessage = ({ data }) => {
    const { type, time } = JSON.parse(data);
    clockOffset = time - Date.now();
    clearTimeout(watchdog);
    watchdog = setTimeout(giveUp, SILENCE_MS, "silent");
    enter("live");
    news.dispatchEvent(new Event(type));
  };
}

function enter(next: Connection): void {
  if (next === state) return;
  state = next;
  news.dispatchEvent(new Event("state"));
}
