// Writes the schema files from the built type-graphql classes.
import { writeFileSync } from "node:fs";
import { printSchema } from "graphql";
import { schema } from "../dist/api/full/schema.js";
import { storefrontSchema } from "../dist/api/storefront/schema.js";

writeFileSync("schema.graphql", `${printSchema(schema)}\n`);
writeFileSync("storefront.graphql", `${printSchema(storefrontSchema)}\n`);
