// Takes about 40 s on 1 cores.
import { ClaudeRig } from "../rig/claude.ts";
import { CodexRig } from "../rig/codex.ts";
import { needs } from "../rig/needs.ts";
import { OpenCodeRig } from "../rig/opencode.ts";
import { Tmux } from "../rig/tmux.ts";
import { scenario } from "../support/checks.ts";
import { answerTo, envelopesIn } from "../support/envelopes.ts";
import { Peer } from "../support/peer.ts";
import { until, type World } from "../support/world.ts";

const REAL = needs("claude", "codex", "opencode", "node", "tmux", "git", "ps");

async function setUp(world: World) {
  const cwd = await world.repo();
  const tmux = new Tmux(world);
  const rigs = {
    claude: new ClaudeRig(world, tmux),
    codex: new CodexRig(world, { project: cwd, tmux }),
    opencode: new OpenCodeRig(world, tmux),
  };
  const tester = await Peer.register(world, "tester", { cwd, env: { PATH: rigs.codex.env.PATH } });
  for (const client of Object.keys(rigs)) await tester.ok(["install", client, "--global"]);
  const rowOf = (client: string) =>
    until(
      `${client} to be wakeable`,
      async () => (await tester.json(["list"])).find((row) => row.client_type === client && row.wake.expected),
    );
  return { cwd, rigs, tester, rowOf };
}

/** A model that answers each ask as its envelope says. */
const reviewer = (verdict: string) => ({ fresh }) => {
  const ask = envelopesIn(fresh).find(({ attributes }) => attributes.kind === "ask");
  return ask ? answerTo(ask, verdict) : "Review sent";
};

scenario(
  "Claude asks Codex and wakes with the answer; with Codex killed, it wakes with that and delegates to OpenCode",
  async (world) => {
    const { cwd, rigs, rowOf } = await setUp(world);
    const codex = await rigs.codex.start({ args: ["-c", "features.daemon_auto_start=false"] });
    await codex.submit("Hello");
    const codexRow = await rowOf("codex");
    rigs.codex.model.script = reviewer("Codex approves");
    const opencode = await rigs.opencode.start({ cwd, script: reviewer("OpenCode approves") });
    const opencodeAlias = (await rowOf("opencode")).alias;
    const claude = await rigs.claude.start({
      cwd,
      script({ fresh }) {
        const [mail] = envelopesIn(fresh);
        const delegation = /c2c delegate \S+/.exec(mail?.body ?? "");
        if (delegation) return { shell: `${delegation[0]} ${opencodeAlias}` };
        if (mail) return `Heard: ${mail.body}`;
        return fresh.includes("Get a review") ? { shell: `c2c ask ${codexRow.alias} "Please review"` } : "Waiting";
      },
    });

    await claude.submit("Get a review");
    await claude.waitFor("Heard: Codex approves");
    await codex.waitFor("Review sent");

    const reached = Promise.withResolvers<void>();
    rigs.codex.model.script = () => new Promise(() => reached.resolve());
    await claude.submit("Get a review again");
    await reached.promise;
    Deno.kill(codexRow.pid, "SIGKILL");

    await claude.model.waitFor("has ended without answering");
    await claude.waitFor("Heard: OpenCode approves");
    await opencode.waitFor("Review sent");
  },
  REAL,
);
