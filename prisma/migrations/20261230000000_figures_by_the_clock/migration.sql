ALTER TABLE "availability"
    ADD COLUMN "logged_quantity" DOUBLE PRECISION,
    ADD COLUMN "step_times" TIMESTAMP(6)[],
    ADD COLUMN "step_quantities" DECIMAL[],
    ADD COLUMN "replaced" TEXT;
