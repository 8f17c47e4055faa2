CREATE TABLE "location" (
    "scope" TEXT COLLATE "C" NOT NULL,
    "id" TEXT COLLATE "C" NOT NULL,
    "delivery_method" TEXT COLLATE "C" NOT NULL,
    "tenant_id" TEXT COLLATE "C" NOT NULL,

    CONSTRAINT "location_pkey" PRIMARY KEY ("scope", "id", "delivery_method", "tenant_id")
);

-- A trigger, so that a replica of an earlier release fills the table too, under whatever role.
-- An update adds no row, and so costs nothing. Writers that insert in the same order cannot deadlock.
CREATE FUNCTION "add_locations"() RETURNS trigger
LANGUAGE plpgsql SECURITY DEFINER AS $$
BEGIN
    INSERT INTO "location" ("scope", "id", "delivery_method", "tenant_id")
    SELECT * FROM (
        SELECT DISTINCT split_part("key", chr(31), 1), "location",
            split_part("key", chr(31), 4), split_part("key", chr(31), 9)
        FROM "added" OFFSET 0
    ) AS "found"
    ORDER BY 1, 2, 3, 4
    ON CONFLICT DO NOTHING;
    RETURN NULL;
END $$;

-- It runs as the owner, so a writer's temporary table must not stand in for "location".
DO $$ BEGIN
    EXECUTE format('ALTER FUNCTION "add_locations"() SET search_path = %I, pg_temp', current_schema());
END $$;

CREATE TRIGGER "add_locations" AFTER INSERT ON "availability"
REFERENCING NEW TABLE AS "added" FOR EACH STATEMENT EXECUTE FUNCTION "add_locations"();
