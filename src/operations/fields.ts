import * as v from "../util/schema.ts";

/** Text that must be given. */
export function text(description: string): v.GenericSchema<string> {
  return v.pipe(v.string(), v.description(description));
}

/** Text that may be left out. */
export function optionalText(description: string): v.OptionalSchema<v.GenericSchema<string>, undefined> {
  return v.optional(text(description));
}

/** A switch that is off unless given. */
export function flag(description: string): v.OptionalSchema<v.GenericSchema<boolean>, false> {
  return v.optional(v.pipe(v.boolean(), v.description(description)), false);
}

/** A count with a default. */
export function count(description: string, fallback: number): v.OptionalSchema<v.GenericSchema<number>, number> {
  return v.optional(v.pipe(v.number(), v.safeInteger(), v.minValue(0), v.description(description)), fallback);
}

/** Seconds since the epoch, which may be left out. */
export function optionalTime(description: string): v.OptionalSchema<v.GenericSchema<number>, undefined> {
  return v.optional(v.pipe(v.number(), v.description(description)));
}

/** Drops the keys that have no value, since upstream's JSON leaves those out. */
export function present<Fields extends object>(fields: Fields): { [Key in keyof Fields]?: NonNullable<Fields[Key]> } {
  return Object.fromEntries(Object.entries(fields).filter(([, value]) => value !== null && value !== undefined)) as {
    [Key in keyof Fields]?: NonNullable<Fields[Key]>;
  };
}
