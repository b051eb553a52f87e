import { join } from "node:path";
import { ClaudeRig } from "../rig/claude.ts";
import { CodexRig, type CodexSession } from "../rig/codex.ts";
import type { ModelRequest, Reply } from "../rig/model.ts";
import { needs } from "../rig/needs.ts";
import type { Session } from "../rig/session.ts";
import { answerTo, envelopesIn } from "../support/envelopes.ts";
import type { Json } from "../support/peer.ts";
import { until, type World } from "../support/world.ts";

export const REVIEW_NEEDS = needs("claude", "codex", "node", "tmux", "git", "ps");
export const PROMPT = "Ask Codex to review my last commit";
export const LAST_WORDS = "Shall I fix it?";

/** The manual's first conversation: real Claude Code asks real Codex for a review, and both models are scripted. */
export class Review {
  claude!: Session;
  codex!: CodexSession;
  /** How long a model takes over each answer. */
  thinkingMs = 0;
  #reviewer = "";

  private constructor(readonly world: World, readonly cwd: string, readonly codexRig: CodexRig) {}

  /** Makes the repository `~/shop`, in a home where both clients have been used before. */
  static async prepare(world: World): Promise<Review> {
    const cwd = await world.repo("home/shop");
    await world.git(cwd, "branch", "-M", "main");
    Deno.mkdirSync(join(world.home, ".claude"));
    const codexRig = new CodexRig(world, { project: cwd });
    world.env.PATH = codexRig.env.PATH;
    return new Review(world, cwd, codexRig);
  }

  /** Starts both clients, for which c2c must be installed, and waits until mail would wake them. */
  async start() {
    const { world, cwd, codexRig } = this;
    const slowly = (script: (request: ModelRequest) => Reply) => async (request: ModelRequest) => {
      await new Promise((resolve) => setTimeout(resolve, this.thinkingMs));
      return script(request);
    };
    codexRig.model.script = slowly(reviewer);
    this.codex = await codexRig.start();
    // Claude Code shows a hint for as long as this is off.
    await codexRig.tmux.run(["set", "-g", "focus-events", "on"]);
    const script = slowly((request) => author(request, this.#reviewer));
    this.claude = await new ClaudeRig(world, codexRig.tmux).start({ cwd, script });
    this.#reviewer = (await this.idle()).find(({ client_type }) => client_type === "codex").alias;
  }

  /** Waits until both agents are idle, have no mail, and would wake. */
  async idle(): Promise<Json[]> {
    let rows: Json[] = [];
    await until("both agents to be idle", async () => {
      rows = JSON.parse((await this.world.c2c(["list", "--json"], { cwd: this.cwd })).stdout);
      return rows.filter(({ wake, activity, unread }) => wake.expected && activity === "idle" && !unread).length === 2;
    });
    return rows;
  }
}

function author({ fresh, toolResults }: ModelRequest, reviewer: string): Reply {
  if (fresh.includes(PROMPT)) return { shell: `c2c ask ${reviewer} 'Please review the last commit'` };
  if (toolResults.length > 0) return `I have asked ${reviewer}. Its answer will wake me.`;
  return fresh.includes("One bug") ? `Codex found a bug in total(). ${LAST_WORDS}` : "Noted.";
}

function reviewer({ fresh }: ModelRequest): Reply {
  const [mail] = envelopesIn(fresh);
  if (!mail) return "I found one bug, and have sent my review.";
  if (mail.attributes.kind !== "ask") return "Noted.";
  return answerTo(mail, mail.body.includes("review") ? "One bug: total() ignores the discount." : "In src/cart.ts.");
}
