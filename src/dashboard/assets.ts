import icon from "../../embed/dashboard/icon.svg" with { type: "text" };
import page from "../../embed/dashboard/index.html" with { type: "text" };
import agents from "../../embed/dashboard/styles/agents.css" with { type: "text" };
import base from "../../embed/dashboard/styles/base.css" with { type: "text" };
import conflicts from "../../embed/dashboard/styles/conflicts.css" with { type: "text" };
import layout from "../../embed/dashboard/styles/layout.css" with { type: "text" };
import mail from "../../embed/dashboard/styles/mail.css" with { type: "text" };
import network from "../../embed/dashboard/styles/network.css" with { type: "text" };
import small from "../../embed/dashboard/styles/small_screens.css" with { type: "text" };
import todos from "../../embed/dashboard/styles/todos.css" with { type: "text" };
import { attribute } from "../util/escape.ts";
import { pageScript } from "./script.ts";

/** The files of the page, by their paths below its link. */
export type Assets = ReadonlyMap<string, { type: string; text: string }>;

/** The page for this machine, or for a remote one. */
export async function loadAssets(remote: string = ""): Promise<Assets> {
  const html = page.replace('data-remote=""', () => `data-remote="${attribute(remote)}"`);
  return new Map([
    ["", { type: "text/html", text: html }],
    ["page.js", { type: "text/javascript", text: await pageScript() }],
    ["page.css", { type: "text/css", text: [base, layout, agents, mail, network, conflicts, todos, small].join("\n") }],
    ["icon.svg", { type: "image/svg+xml", text: icon }],
  ]);
}
