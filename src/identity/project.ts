import { resolve } from "../util/paths.ts";

const URL_FORM = /^(?!file:)[a-z][\w+.-]*:\/\/(?:[^/]*@)?(\[[^\]]*\]|[^/:]+)(?::(\d*))?(.*)$/is;
const SCP_FORM = /^(?:[^/:]*@)?(\[[^\]]*\]|[^/:]+):()(?!\/\/)(.*)$/s;
const LOOPBACK = /^(localhost|127(\.\d+){3}|\[::1\])$/;
// Some hosts serve ssh under a name of its own.
const SERVICE_PREFIX = /^(www|ssh|altssh)\.(?=.+\.)/;
const SSH_REMOTE = /^(?![a-z][\w+.-]*:\/\/)|^(git\+)?ssh/i;
const DOMAIN = /^([\w-]+\.)+[a-z]+$/;

/** Gives the host name that an ssh config sets for a host, if it sets one. */
export type HostLookup = (host: string) => string | undefined;

/**
 * The project that a remote names, the same however the remote is spelt: `host/path` for one on a server, and otherwise
 * something that starts with a slash. The scheme, the user, the port, the case and a final `.git` do not count.
 */
export function projectOf(remote: string, clone: string, lookUp?: HostLookup): string {
  const [, name, port, rest] = URL_FORM.exec(remote) ?? SCP_FORM.exec(remote) ?? [];
  if (name === undefined) return withoutSuffix(resolve(clone, remote.replace(/^file:\/\/[^/]*/, "")));
  const host = hostOf(name, SSH_REMOTE.test(remote) ? lookUp?.(name) : undefined);
  let path = withoutSuffix(rest!.toLowerCase()).replace(/^\/+/, "");
  if (host === "dev.azure.com") path = path.replace(/^v3\/|(?<=\/)_git\//, "");
  // On loopback, each port may be a tunnel to another server.
  return LOOPBACK.test(host) ? `//localhost:${port ?? ""}/${path}` : `${host}/${path}`;
}

/** Whether a project is on a server, and so is the same on every machine. */
export function isHosted(project: string | null | undefined): project is string {
  return Boolean(project) && !project!.startsWith("/");
}

/**
 * An alias, such as `work` or `github.com-work`, stands for its configured domain. Any other setting only says how this
 * machine reaches a host, as through a tunnel, and the name in the remote is the one that other clones use.
 */
function hostOf(name: string, configured = ""): string {
  const [written, real] = [name, configured].map((host) => host.toLowerCase().replace(SERVICE_PREFIX, ""));
  const isAlias = DOMAIN.test(real!) && (!DOMAIN.test(written!) || written!.startsWith(real!));
  return isAlias && !LOOPBACK.test(written!) ? real! : written!;
}

function withoutSuffix(path: string): string {
  return path.replace(/\/?(\.git)?\/?$/, "");
}
