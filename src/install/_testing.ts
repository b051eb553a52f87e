import { namesIn } from "../platform/files.ts";
import { dirname } from "../util/paths.ts";
import type { Edit, Installation, Plan } from "./plan.ts";

/** A throwaway home to install into. */
export class Home implements Disposable {
  readonly #root = Deno.realPathSync(Deno.makeTempDirSync());
  readonly installation: Installation = {
    manifests: `${this.#root}/manifests`,
    client: "one",
    options: { cwd: "/", c2c: ["/bin/c2c"], withMcp: false, global: true },
  };

  constructor(files: Record<string, string> = {}) {
    Deno.mkdirSync(this.path(""));
    for (const [name, text] of Object.entries(files)) this.write(name, text);
  }

  path(name: string): string {
    return `${this.#root}/home/${name}`;
  }

  read(name: string): string {
    return new TextDecoder("utf-8", { ignoreBOM: true }).decode(Deno.readFileSync(this.path(name)));
  }

  write(name: string, text: string): void {
    Deno.mkdirSync(dirname(this.path(name)), { recursive: true });
    Deno.writeTextFileSync(this.path(name), text);
  }

  /** Every name below a folder, with its mode and content. */
  tree(folder: string = ""): unknown[] {
    return namesIn(this.path(folder)).map((name) => {
      const path = this.path(folder + name), info = Deno.lstatSync(path);
      if (info.isDirectory) return [name, info.mode, this.tree(`${folder}${name}/`)];
      return [name, info.mode, info.isSymlink ? Deno.readLinkSync(path) : this.read(folder + name)];
    });
  }

  /** A plan that edits one config, in the language that its name says. */
  editing(name: string, ...edits: Edit[]): Plan {
    const type = (["toml", "yaml"] as const).find((ending) => name.endsWith(`.${ending}`)) ?? "json";
    return planOf({ type, path: this.path(name), edits });
  }

  [Symbol.dispose](): void {
    Deno.removeSync(this.#root, { recursive: true });
  }
}

/** A plan with no notes. */
export function planOf(...steps: Plan["steps"]): Plan {
  return { steps, notes: [] };
}

/** Wants one stop hook that starts `binary`, and recognises any other that starts a c2c. */
export function hookEdit(binary: string = "/bin/c2c"): Edit {
  return {
    type: "items",
    at: ["hooks", "Stop"],
    members: "hooks",
    items: [{ hooks: [{ command: `${binary} hook`, timeout: 5 }] }],
    ours: (handler) => /c2c hook/.test(JSON.stringify(handler)),
  };
}
