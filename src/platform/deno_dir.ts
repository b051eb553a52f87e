// The bundle imports this first. Its launcher moves Deno's cache, and the programs that c2c starts must not inherit that.
const usersOwn = Deno.env.get("C2C_USER_DENO_DIR");
if (usersOwn !== undefined) {
  Deno.env.delete("C2C_USER_DENO_DIR");
  if (usersOwn) Deno.env.set("DENO_DIR", usersOwn);
  else Deno.env.delete("DENO_DIR");
}
