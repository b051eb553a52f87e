// Starts a subagent inside pi's own process, with the extensions loaded, as subagent packages do.
import { createAgentSession, SessionManager } from "@earendil-works/pi-coding-agent";

export default function (pi) {
  pi.registerTool({
    name: "subagent",
    label: "Subagent",
    description: "Runs a task in a session of its own",
    parameters: { type: "object", properties: { task: { type: "string" } } },
    async execute(_id, { task }, _signal, _update, { cwd, model }) {
      const { session } = await createAgentSession({ cwd, model, sessionManager: SessionManager.inMemory(cwd) });
      await session.bindExtensions({});
      await session.prompt(task);
      session.dispose();
      return { content: [{ type: "text", text: "The subagent has finished" }], details: {} };
    },
  });
}
