CREATE TABLE "data_migration" (
    "name" TEXT NOT NULL,
    "after" TEXT NOT NULL,

    CONSTRAINT "data_migration_pkey" PRIMARY KEY ("name")
);

INSERT INTO "data_migration" ("name", "after")
VALUES ('compose-record-ids', ''), ('compose-logged-ids', '0'), ('fill-figures', '');
