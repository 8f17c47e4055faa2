CREATE TABLE "source_failure" (
    "source" TEXT NOT NULL,
    "replica" TEXT NOT NULL,
    "error" TEXT NOT NULL,
    "expires_at" TIMESTAMP(3) NOT NULL,

    CONSTRAINT "source_failure_pkey" PRIMARY KEY ("source", "replica")
);
