import link from "../../embed/attach/link.ts" with { type: "text" };
import type { FileStep, InstallOptions } from "./plan.ts";

/** A TypeScript plugin that talks to `c2c attach`. */
export interface PluginSource {
  client: string;
  /** Where the plugin's modules go. They keep the layout of `embed/`, so that their relative imports still work. */
  folder: string;
  /** The text of each module in `embed/<client>/`, by its name. */
  modules: Record<string, string>;
  entry: {
    /** The file that the client loads. */
    path: string;
    /** The function that the entry file calls with the settings. It is imported from the module `from`. */
    factory: string;
    from: string;
    settings?: object;
    /** Recognises another plugin at that path, which this one replaces for good. */
    isFormer?: (text: string) => boolean;
  };
}

/** The install options that are passed to a plugin. */
export type PluginOptions = Pick<InstallOptions, "c2c" | "brokerRoot">;

/** The files of a plugin, with the entry last: the client must not find it before the rest. */
export function pluginFiles({ client, folder, modules, entry }: PluginSource, options: PluginOptions): FileStep[] {
  const mark = `// Written by \`c2c install ${client}\`, which will overwrite any change.`;
  const ours = (text: string): boolean => text.includes(mark) || Boolean(entry.isFormer?.(text));
  const file = (path: string, text: string): FileStep => ({ type: "file", path, text: `${mark}\n${text}`, ours });
  const { path, factory, from } = entry;
  const settings = JSON.stringify({ command: options.c2c, brokerRoot: options.brokerRoot, ...entry.settings });
  return [
    file(`${folder}/attach/link.ts`, link),
    ...Object.entries(modules).map(([name, text]) => file(`${folder}/${client}/${name}`, text)),
    file(path, `import { ${factory} } from ${JSON.stringify(from)};\n\nexport default ${factory}(${settings});\n`),
  ];
}
