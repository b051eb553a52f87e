import { App } from "./app.tsx";
import { connect } from "./connection.ts";
import { render } from "./preact.ts";

if (localStorage.theme) document.documentElement.dataset.theme = localStorage.theme;
// The second click of a double click would land on whatever has taken the place of the first one's button.
addEventListener("click", (event) => {
  if (event.detail < 2 || !(event.target as Element).closest("button")) return;
  event.preventDefault();
  event.stopPropagation();
}, { capture: true });
connect();
render(<App />, document.body.appendChild(document.createElement("div")));
