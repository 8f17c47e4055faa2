-- Apart from the trigger's migration, whose lock would stop writes for as long as this reads.
INSERT INTO "location" ("scope", "id", "delivery_method", "tenant_id")
SELECT DISTINCT split_part("key", chr(31), 1), "location",
    split_part("key", chr(31), 4), split_part("key", chr(31), 9)
FROM "availability"
ORDER BY 1, 2, 3, 4
ON CONFLICT DO NOTHING;
