-- Keys and ranks are compared as bytes, whatever the database's locale.
-- Free space in each page lets an update leave the indexes alone.
CREATE TABLE "availability" (
    "key" TEXT COLLATE "C" NOT NULL,
    "location" TEXT COLLATE "C" NOT NULL,
    "rank" TEXT COLLATE "C" NOT NULL,
    "previous_rank" TEXT COLLATE "C",
    "sellable_quantity" DECIMAL NOT NULL,
    "record" TEXT NOT NULL,

    CONSTRAINT "availability_pkey" PRIMARY KEY ("key")
) WITH (fillfactor = 70);

CREATE INDEX "availability_location_key_idx" ON "availability" ("location", "key");

CREATE TABLE "change" (
    "position" BIGINT NOT NULL,
    "token" TEXT NOT NULL,
    "key" TEXT COLLATE "C" NOT NULL,
    "product_id" TEXT COLLATE "C" NOT NULL,
    "record" TEXT NOT NULL,
    "previous_sellable_quantity" DOUBLE PRECISION,
    "transition" TEXT,
    "committed_at" TIMESTAMP(6) NOT NULL,

    CONSTRAINT "change_pkey" PRIMARY KEY ("position")
);

CREATE INDEX "change_product_id_position_idx" ON "change" ("product_id", "position");

CREATE TABLE "log_bound" (
    "name" TEXT NOT NULL,
    "position" BIGINT NOT NULL,
    "token" TEXT NOT NULL,
    "previous_token" TEXT,

    CONSTRAINT "log_bound_pkey" PRIMARY KEY ("name")
);

-- Position 0 has a random token too, so even an empty log's cursor belongs to one database.
WITH "origin" AS MATERIALIZED (SELECT left(md5(gen_random_uuid()::text), 12) AS "token")
INSERT INTO "log_bound" ("name", "position", "token")
SELECT "name", 0, "token" FROM "origin", unnest(ARRAY['head', 'floor']) AS "name";

CREATE TABLE "dead_letter" (
    "id" BIGSERIAL NOT NULL,
    "fingerprint" TEXT NOT NULL,
    "origin" TEXT NOT NULL,
    "reason" TEXT NOT NULL,
    "body" BYTEA NOT NULL,
    "received_at" TIMESTAMP(3) NOT NULL,

    CONSTRAINT "dead_letter_pkey" PRIMARY KEY ("id")
);

CREATE UNIQUE INDEX "dead_letter_fingerprint_key" ON "dead_letter" ("fingerprint");

CREATE INDEX "dead_letter_received_at_idx" ON "dead_letter" ("received_at");

CREATE TABLE "source" (
    "name" TEXT NOT NULL,
    "last_received_at" TIMESTAMP(3),
    "last_accepted_at" TIMESTAMP(3),

    CONSTRAINT "source_pkey" PRIMARY KEY ("name")
);

CREATE TABLE "source_file" (
    "source" TEXT NOT NULL,
    "key" TEXT NOT NULL,
    "version" TEXT NOT NULL,
    "done" BOOLEAN NOT NULL,
    "leased_until" TIMESTAMP(3),

    CONSTRAINT "source_file_pkey" PRIMARY KEY ("source", "key", "version")
);
