ALTER TABLE "webhook" ADD COLUMN "gone_url" TEXT, ADD COLUMN "max_message_bytes" INTEGER;
