// Stands in for a client with a plugin: it is woken, logs its mail to `$RUNS/<alias>.mail`, and does nothing else.
const { env } = Deno, alias = env.get("C2C_MCP_AUTO_REGISTER_ALIAS"), log = `${env.get("RUNS")}/${alias}`;
Deno.writeTextFileSync(
  `${log}.runs`,
  `${JSON.stringify({ args: Deno.args, env: env.toObject(), cwd: Deno.cwd() })}\n`,
  { append: true },
);
if (Deno.args.includes("--crash")) throw new Error("No such option");
if (Deno.args.includes("--ask")) prompt("Log in first?");

const c2c = new Deno.Command("c2c", { args: ["attach", "pi"], stdin: "piped", stdout: "piped" }).spawn();
const input = c2c.stdin.getWriter();
const send = (method, params) =>
  input.write(new TextEncoder().encode(`${JSON.stringify({ id: method, method, params })}\n`));
await send("start", { session_id: env.get("C2C_MCP_SESSION_ID") });
await send("turn", { origin: "person" });
for await (
  const line of (await import("node:readline")).createInterface(
    (await import("node:stream")).Readable.fromWeb(c2c.stdout),
  )
) {
  const { event, id, result } = JSON.parse(line);
  if (event === "wake") await send("turn", { origin: "wake" });
  if (id !== "turn") continue;
  Deno.writeTextFileSync(`${log}.mail`, `${result.text ?? ""}\n`, { append: true });
  await send("settle", { ids: result.ids });
  await send("idle");
}
