// Steps for any real client that has hooks, and is woken without its pane.
import assert from "node:assert/strict";
import { existsSync } from "node:fs";
import { type Session, Stage } from "../pane/stage.ts";
import type { Script, ToolCall } from "../rig/model.ts";
import { endDelay } from "../support/clock.ts";
import { answerTo, envelopesIn, HARD_TEXT } from "../support/envelopes.ts";
import { until, type World } from "../support/world.ts";

interface Rig {
  start(options: { cwd: string; script: Script }): Promise<Session>;
}

/** One session with c2c installed, and the steps to run on it. Each leaves it idle. */
export class NativeWake {
  private constructor(
    readonly stage: Stage,
    readonly session: Session,
    readonly alias: string,
    readonly step: ReturnType<Stage["stepsOf"]>,
  ) {}

  static async start(t: Deno.TestContext, world: World, rig: Rig, ...install: string[]) {
    const stage = await Stage.set(world, ...install);
    const session = await rig.start({ cwd: stage.project, script: stage.script });
    const { alias } = await stage.peer("it to register", (row) => /is woken by/.test(row.wake.reason));
    return new NativeWake(stage, session, alias, stage.stepsOf(t, session, alias));
  }

  /** `notice` is what the person sees of the mail. */
  wakesAndAnswers(notice: string) {
    const { stage, session, alias } = this, { model } = session;
    return this.step("wakes before any prompt, keeps the draft, and answers unasked with any text", async () => {
      await session.type("half a thought");
      await session.waitFor("half a thought");
      const answer = stage.holdAt("are you there?");
      const receipt = await stage.alice.send(alias, "are you there?");
      const { fresh, full } = await model.waitFor("are you there?");
      assert.ok(full.includes(`You are "${alias}"`));
      assert.equal((await stage.trace(receipt)).state, "handed");
      answer(answerTo(envelopesIn(fresh.replaceAll("&lt;", "<").replaceAll("&gt;", ">"))[0], HARD_TEXT));

      await stage.seenOnce(model, receipt);
      assert.deepEqual(await stage.alicesMail(), [`${alias}: ${HARD_TEXT}`]);
      assert.ok(!existsSync(`${stage.project}/made`));
      await session.waitFor(notice);
      assert.doesNotMatch(model.requests.at(-1)!.full, /alice: are you there|half a thought/);
      assert.equal(await session.draft(), "half a thought");
      await session.press("C-u");
      await until("the draft to go", async () => await session.draft() === "");
    });
  }

  takesMailInMidTurn() {
    const { stage, session, alias } = this, { model } = session;
    return this.step("gets mail after a tool call, which is settled only once the model has answered", async () => {
      const finish = stage.holdAt("look around"), finishAgain = stage.holdAt("meanwhile");
      await session.submit("look around");
      await model.waitFor("look around");
      const receipt = await stage.alice.send(alias, "meanwhile");
      finish([{ shell: "c2c whoami" }, { shell: "c2c list" }]);
      assert.match((await model.waitFor("meanwhile")).toolResults.join(), /meanwhile/);
      assert.equal((await stage.trace(receipt)).state, "handed");
      finishAgain("seen");
      await stage.seenOnce(model, receipt);
    });
  }

  waitsAtADialog(dialog: string) {
    const { stage, session, alias } = this;
    return this.step("asks about a chained command, and shows as waiting until that is approved", async () => {
      stage.on("take your time", { shell: "c2c whoami; until rm release; do sleep 0.1; done 2>/dev/null" });
      await session.submit("take your time");
      await session.waitFor(dialog);
      await stage.peer("it to wait", (row) => row.activity === "waiting_for_approval");
      const receipt = await stage.alice.send(alias, "during the dialog");
      await stage.heldBack(receipt, /approval/);
      await session.press("Enter");
      await stage.peer("it to work", (row) => row.activity === "busy");
      Deno.writeTextFileSync(`${stage.project}/release`, "");
      await stage.seenOnce(session.model, receipt);
    });
  }

  asksAbout(dialog: string, commands: string[]) {
    const { stage, session, alias } = this;
    return this.step("asks about all but messaging, and wakes once such a dialog is declined", async () => {
      for (const [index, shell] of commands.entries()) {
        stage.on(`errand ${index}`, { shell });
        await session.submit(`errand ${index}`);
        await session.waitFor(dialog);
        await stage.peer("it to wait", (row) => row.activity === "waiting_for_approval");
        const receipt = await stage.alice.send(alias, "after the refusal");
        await session.press("Escape");
        await stage.seenOnce(session.model, receipt);
        await stage.idle(alias);
      }
      assert.ok(!existsSync(`${stage.project}/made`));
    });
  }

  obeysEsc(presses = 1) {
    const { stage, session, alias } = this, { model } = session;
    return this.step("puts off the mail of a turn that Esc has stopped, and then offers it again", async () => {
      stage.holdAt("think hard");
      const receipt = await stage.alice.send(alias, "think hard");
      await model.waitFor("think hard");
      for (let press = 0; press < presses; press++) {
        await session.waitFor(press === 0 ? /esc.*(cancel|stop|interrupt)/i : /esc again/i);
        await session.press("Escape");
      }
      await stage.heldBack(receipt, /stopped|Esc|interrupt/);
      endDelay(stage.world, alias);
      await until("it to be settled", async () => (await stage.trace(receipt)).state === "seen");
      assert.match(model.requests.at(-1)!.fresh, /repeat="true"\S+\nthink hard/);
      // A client may put a cancelled prompt back into its empty composer.
      await session.press("C-u");
      await until("an empty composer", async () => await session.draft() === "");
    });
  }

  /** `dialog` is what the client asks before it starts a subagent, if anything. */
  keepsMailFromASubagent(delegate: (prompt: string) => ToolCall, dialog?: string) {
    const { stage, session, alias } = this, { model } = session;
    return this.step("keeps its mail from a subagent, even from one that polls", async () => {
      stage.on("hand it on", delegate("a small task"));
      const finish = stage.holdAt("a small task");
      await session.submit("hand it on");
      if (dialog) await session.waitFor(dialog).then(() => session.press("Enter"));
      await model.waitFor("a small task");
      const receipt = await stage.alice.send(alias, "for the parent");
      finish([{ shell: "c2c poll-inbox" }, { shell: "c2c list" }]);
      assert.doesNotMatch((await model.waitFor("A subagent has no inbox")).full, /for the parent/);
      assert.match((await stage.seenOnce(model, receipt)).full, /hand it on/);
      assert.equal((await stage.peers()).length, 1);
    });
  }

  survivesClear() {
    const { stage, session, alias } = this;
    return this.step("is the same agent after /clear", async () => {
      const { session_id } = await stage.idle(alias);
      await session.submit("/clear");
      await stage.peer("its next session", (row) => row.alias === alias && row.session_id !== session_id);
      stage.on("who are you now", { shell: "c2c send alice 'still me'" });
      const { full } = await stage.seenOnce(session.model, await stage.alice.send(alias, "who are you now"));
      assert.doesNotMatch(full, /are you there/);
      assert.deepEqual(await stage.alicesMail(), [`${alias}: still me`]);
      assert.equal((await stage.peers()).length, 1);
    });
  }

  /** `command` runs a client once from the session's shell, with the prompt "report in". */
  staysApartFrom(client: string, command: string, dialog: string) {
    const { stage, session, alias } = this;
    return this.step(`stays apart from a ${client} that it runs`, async () => {
      Deno.writeTextFileSync(`${stage.project}/nested.sh`, command);
      stage.on("run another", { shell: "sh nested.sh" });
      stage.on("report in", { shell: "c2c send alice 'from below'" });
      await session.submit("run another");
      await session.waitFor(dialog);
      await session.press("Enter");
      const [mail] = await stage.alicesMail();
      assert.match(mail, new RegExp(`^(?!${alias}:)${client}-\\S+: from below$`));
      await stage.idle(alias);
      stage.on("still there?", { shell: "c2c send alice 'from above'" });
      await stage.seenOnce(session.model, await stage.alice.send(alias, "still there?"));
      assert.deepEqual(await stage.alicesMail(), [`${alias}: from above`]);
    });
  }

  async quits(t: Deno.TestContext) {
    await t.step("shows dead once it has quit", async () => {
      await this.session.submit("/quit");
      await this.stage.peer("it to be dead", (row) => row.alias === this.alias && row.state === "dead");
    });
  }
}

/** A shell command that starts a client as its rig has prepared it, keeping the variables of the shell around it. */
export function nested({ command, env }: { command: string[]; env: Record<string, string> }, ...args: string[]) {
  const words = [...Object.entries(env).map(([name, value]) => `${name}=${value}`), ...command, ...args];
  return `env ${words.map((word) => `'${word}'`).join(" ")} </dev/null`;
}
