// The one place that names the schema library.
export * from "valibot";
