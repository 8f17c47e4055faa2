// Writes schema.graphql from the built type-graphql classes.
import { writeFileSync } from "node:fs";
import { printSchema } from "graphql";
import { schema } from "../dist/graphql/schema.js";

writeFileSync("schema.graphql", `${printSchema(schema)}\n`);
