-- The first release pruned without noting the time. The oldest retained change's stands in for it.
UPDATE "log_bound" SET "pruned_position" = "position", "pruned_until" = greatest("pruned_until", coalesce(
    (SELECT "committed_at" FROM "change" WHERE "change"."position" = "log_bound"."position" + 1),
    clock_timestamp() AT TIME ZONE 'UTC'))
WHERE "name" = 'floor' AND "position" > 0 AND "pruned_position" IS DISTINCT FROM "position";
