import type { PrismaClient } from "./generated/client.js";

/**
 * Ends the transactions of replicas that froze, or lost their network, part-way through sending a
 * statement. No timeout of the server's applies while it waits for the rest, so their locks would
 * stay for hours. Only this service's own sessions are touched, and only past their time limit.
 */
export async function endStalledWriters(prisma: PrismaClient, limitMs: number): Promise<void> {
  await prisma.$executeRaw`
    SELECT pg_terminate_backend(pid) FROM pg_stat_activity
    WHERE datname = current_database() AND usename = session_user
      AND application_name = current_setting('application_name')
      AND backend_xid IS NOT NULL AND state = 'active' AND wait_event_type = 'Client'
      AND query_start < now() - ${limitMs}::float8 * interval '1 millisecond'`;
}
