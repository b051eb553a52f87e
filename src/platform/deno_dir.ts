// Restores the user's own `DENO_DIR`. The launcher script overrides it, and the programs that c2c starts must not
// inherit the override. The bundle imports this module first.
const usersOwn = Deno.env.get("C2C_USER_DENO_DIR");
if (usersOwn !== undefined) {
  Deno.env.delete("C2C_USER_DENO_DIR");
  if (usersOwn) Deno.env.set("DENO_DIR", usersOwn);
  else Deno.env.delete("DENO_DIR");
}
