import { readdirSync, readFileSync } from "node:fs";
import { join } from "node:path";
import { PGlite } from "@electric-sql/pglite";
import { PGLiteSocketServer } from "@electric-sql/pglite-socket";
import { PrismaPg } from "@prisma/adapter-pg";
import { bindMigrationAwareSqlAdapterFactory, ColumnTypeEnum } from "@prisma/driver-adapter-utils";
import * as bindings from "@prisma/schema-engine-wasm/schema_engine_bg";
import { printSchema } from "graphql";
import pg from "pg";
import { expect, test } from "vitest";
import { schema } from "../../src/api/full/schema.js";
import { storefrontSchema } from "../../src/api/storefront/schema.js";
import { defer, scratchFolder } from "../support/cleanup.js";
import { embeddedDatabase } from "../support/databases.js";

test.each([
  ["schema.graphql", schema],
  ["storefront.graphql", storefrontSchema],
])("%s is up to date (npm run schema)", (file, built) => {
  expect(readFileSync(file, "utf8")).toBe(`${printSchema(built)}\n`);
});

test("schema.prisma and the migrations agree", async () => {
  const prismaSchema = readFileSync("prisma/schema.prisma", "utf8");
  const diffTo = await migratedDatabaseDiffer(prismaSchema);
  expect(await diffTo(prismaSchema)).toContain("empty migration");
  const drifted = prismaSchema.replace("@@index([location, key])", "");
  expect(await diffTo(drifted)).toContain('DROP INDEX "availability_location_key_idx"');
});

/** Prisma's own schema engine, in its WebAssembly build, since the native one is a download. */
async function migratedDatabaseDiffer(prismaSchema) {
  const { DATA_DIR } = await embeddedDatabase({ migrated: false });
  const db = await PGlite.create(join(DATA_DIR, "database"));
  defer(() => db.close());
  for (const name of readdirSync("prisma/migrations").filter((entry) => /^\d/.test(entry))) {
    await db.exec(readFileSync(`prisma/migrations/${name}/migration.sql`, "utf8"));
  }
  const host = scratchFolder();
  const server = new PGLiteSocketServer({ db, path: `${host}/.s.PGSQL.5432` });
  await server.start();
  defer(() => server.stop());
  const pool = new pg.Pool({ host, port: 5432, user: "postgres", max: 1 });
  defer(() => pool.end());

  const wasm = readFileSync("node_modules/@prisma/schema-engine-wasm/schema_engine_bg.wasm");
  const { instance } = await WebAssembly.instantiate(wasm, { "./schema_engine_bg.js": bindings });
  bindings.__wbg_set_wasm(instance.exports);
  instance.exports.__wbindgen_start();
  const engine = await bindings.SchemaEngine.new(
    { datamodels: [["schema.prisma", prismaSchema]] },
    () => {},
    bindMigrationAwareSqlAdapterFactory(await adapterThatReadsChars(pool)),
  );

  const files = (content) => [{ path: "schema.prisma", content }];
  return async (content) => {
    const { stdout } = await engine.diff({
      from: { tag: "schemaDatasource", files: files(prismaSchema), configDir: "." },
      to: { tag: "schemaDatamodel", files: files(content) },
      script: true,
      exitCode: null,
      filters: { externalTables: [], externalEnums: [] },
    });
    return stdout;
  };
}

/** The engine reads catalog columns of type "char", which Prisma's adapter refuses. */
async function adapterThatReadsChars(pool) {
  const { CHAR, TEXT } = pg.types.builtins;
  const charColumns = new WeakMap();
  const query = pool.query.bind(pool);
  pool.query = async (config) => {
    const { fields, rows } = await query(config);
    charColumns.set(
      rows,
      fields.map(({ dataTypeID }) => dataTypeID === CHAR),
    );
    for (const field of fields) if (field.dataTypeID === CHAR) field.dataTypeID = TEXT;
    return { fields, rows };
  };

  const factory = new PrismaPg(pool);
  const adapter = await factory.connect();
  const queryRaw = adapter.queryRaw.bind(adapter);
  adapter.queryRaw = async (statement) => {
    const result = await queryRaw(statement);
    const isChar = charColumns.get(result.rows);
    const columnTypes = result.columnTypes.map((type, n) =>
      isChar[n] ? ColumnTypeEnum.Character : type,
    );
    return { ...result, columnTypes };
  };
  return Object.assign(factory, { connect: async () => adapter });
}
