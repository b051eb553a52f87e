import { type BrowserContextOptions, chromium, type Locator, type Page } from "playwright-core";
import { toolPath } from "../rig/needs.ts";
import { until } from "../support/world.ts";

/** Debian's Chromium with one tab, and all that went wrong in that. */
export class Browser implements AsyncDisposable {
  /** Errors, breaches of the content policy, dialogs, and requests to any other origin. */
  readonly complaints: string[] = [];

  private constructor(readonly page: Page) {}

  static async launch(home: string, options: BrowserContextOptions = {}): Promise<Browser> {
    const env = { HOME: home, PATH: "/usr/bin:/bin" };
    const program = await chromium.launch({ executablePath: toolPath("chromium"), env });
    const context = await program.newContext({ viewport: { width: 1360, height: 800 }, ...options });
    context.setDefaultTimeout(60_000);
    return new Browser(await context.newPage());
  }

  /** Opens a dashboard, and waits until it is drawn. */
  async open(url: string): Promise<Page> {
    const { page, complaints } = this;
    page.on("pageerror", (error) => complaints.push(error.message));
    page.on("console", (message) => message.type() === "error" && complaints.push(message.text()));
    page.on("dialog", (dialog) => complaints.push(dialog.message()) && dialog.dismiss());
    page.on("request", (request) => request.url().startsWith(url) || complaints.push(request.url()));
    await page.goto(url);
    await page.locator(".app").waitFor();
    return page;
  }

  /** Clicks the one button with this name. */
  press(name: string, within: Page | Locator = this.page): Promise<void> {
    return within.getByRole("button", { name, exact: true }).click();
  }

  /** Waits for the page to say what came of an action. */
  told(text: string | RegExp): Promise<void> {
    return this.page.getByRole("status").getByText(text).waitFor();
  }

  /** Sends a text from the composer, and waits until that is empty again. */
  async write(text: string): Promise<void> {
    const field = this.page.getByLabel("Text");
    await field.fill(text);
    await field.press("Enter");
    await until("an empty composer", async () => await field.inputValue() === "");
  }

  async [Symbol.asyncDispose](): Promise<void> {
    await this.page.context().browser()!.close();
  }
}
