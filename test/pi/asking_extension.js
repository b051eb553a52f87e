// Stops a tool call with a dialog, as extensions that guard commands do.
export default function (pi) {
  pi.on("tool_call", async ({ input }, { ui }) => {
    if (input.command === "touch approved") await ui.confirm("Let it touch?", input.command);
  });
}
