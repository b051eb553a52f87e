import link from "../../embed/attach/link.ts" with { type: "text" };
import type { FileStep, InstallOptions } from "../install/plan.ts";

/** A TypeScript plugin that talks to `c2c attach`. */
export interface PluginSource {
  client: string;
  /** Where its modules go. They lie as they do in `embed/`, so that their imports hold. */
  folder: string;
  /** The text of each module in `embed/<client>/`, by its name. */
  modules: Record<string, string>;
  /** The file that the client loads: it hands the settings to the function `factory`, which it imports `from`. */
  entry: { path: string; factory: string; from: string; settings?: object };
}

/** The files of a plugin, with the entry last: the client must not find it before the rest. */
export function pluginFiles({ client, folder, modules, entry }: PluginSource, options: InstallOptions): FileStep[] {
  const mark = `// Written by \`c2c install ${client}\`, which will overwrite any change.\n`;
  const file = (path: string, text: string): FileStep => (
    { type: "file", path, text: mark + text, ours: (old) => old.startsWith(mark.trimEnd()) }
  );
  const settings = JSON.stringify({ command: options.c2c, brokerRoot: options.brokerRoot, ...entry.settings });
  return [
    file(`${folder}/attach/link.ts`, link),
    ...Object.entries(modules).map(([name, text]) => file(`${folder}/${client}/${name}`, text)),
    file(
      entry.path,
      `import { ${entry.factory} } from "${entry.from}";\n\nexport default ${entry.factory}(${settings});\n`,
    ),
  ];
}
