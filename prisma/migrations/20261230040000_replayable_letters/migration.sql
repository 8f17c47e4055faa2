-- The default is for the rows that exist, and the next migration corrects it.
ALTER TABLE "dead_letter" ADD COLUMN "replayable" BOOLEAN NOT NULL DEFAULT true;
ALTER TABLE "dead_letter" ALTER COLUMN "replayable" DROP DEFAULT;

-- A replica of the previous release stores letters without the column. This is that release's rule.
CREATE OR REPLACE FUNCTION "fill_replayable"() RETURNS trigger LANGUAGE plpgsql AS $$
BEGIN
    NEW."replayable" := CASE
        WHEN NEW."cause" LIKE 'the file holds no events%' THEN octet_length(NEW."body") < 4096
        ELSE octet_length(NEW."body") < 1048576 AND NEW."cause" !~
            '^the event is larger than the limit|(is passed over|read no further|events may be missing)$'
    END;
    RETURN NEW;
END $$;

CREATE TRIGGER "fill_replayable" BEFORE INSERT OR UPDATE ON "dead_letter"
FOR EACH ROW WHEN (NEW."replayable" IS NULL) EXECUTE FUNCTION "fill_replayable"();
