-- Apart from the records' migration, so that neither holds one table while it waits for the other.
ALTER TABLE "change"
    ADD COLUMN "sellable_quantity" DOUBLE PRECISION,
    ADD COLUMN "known" BOOLEAN;
