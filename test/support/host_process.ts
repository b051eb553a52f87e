// The program behind `Host`: prints its pid, then runs one command for each line of JSON that it reads.
import { lines } from "./lines.ts";

console.log(Deno.pid);
for await (const line of lines(Deno.stdin.readable)) {
  const { command: [program, ...args], cwd, env } = JSON.parse(line);
  const { code, stdout, stderr } = await new Deno.Command(program, { args, cwd, env, clearEnv: true }).output();
  const decoder = new TextDecoder();
  console.log(JSON.stringify({ code, stdout: decoder.decode(stdout), stderr: decoder.decode(stderr) }));
}
