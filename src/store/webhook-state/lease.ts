import { hash, randomUUID } from "node:crypto";
import { type Cursor, sameCursor } from "../../domain/cursor.js";
import type { Queryable } from "../connection/lanes.js";
import { NOW, type Sql, sql } from "../sql.js";

/** Enough to build a message again. A storage format, as JSON. */
export interface PendingMessage {
  id: string;
  timestamp: string;
  /** Where its changes are in the log. A gap has none. */
  positions: number[];
  /** The webhook's cursor once it is delivered. */
  end: Cursor;
}

/** Why an attempt failed, and how long every replica must wait before the next. */
export interface FailedAttempt {
  error: string;
  waitMs: number;
  /** Whether no replica may try this URL again, until one of them starts. */
  isGone: boolean;
}

interface Row {
  position: bigint;
  token: string;
  pending: string | null;
  failures: number;
  maxMessageBytes: number | null;
}

interface Target {
  name: string;
  url: URL;
}

/** Starts each new webhook at the head of the log, and forgets the others' 410s and 413s. */
export async function registerWebhooks(database: Queryable, names: string[]): Promise<void> {
  await database.query(insertAtHead(names));
  await database.query(sql`
    UPDATE webhook SET gone_url = NULL, max_message_bytes = NULL
    WHERE name IN (
      SELECT name FROM webhook WHERE name = ANY(${names}::text[]) ORDER BY name FOR UPDATE
    )`);
}

/** One replica's hold on a webhook. Its fields change in memory, until `save` or `release`. */
export class WebhookLease {
  cursor: Cursor;
  pending: PendingMessage | null;
  /** Failed attempts since the last delivery. */
  failures: number;
  /** The size that the receiver's 413s have brought messages down to. */
  maxMessageBytes: number | null;
  private hasDelivered = false;
  private savedCursor: Cursor;
  private savedAt = performance.now();

  /** Null while it is held, no retry is due, or the URL is gone. `previous` need not run out. */
  static async take(
    database: Queryable,
    target: Target,
    leaseMs: number,
    previous: WebhookLease | null,
  ): Promise<WebhookLease | null> {
    const { name, url } = target;
    const id = randomUUID();
    // The row is missing after the restore of a backup that is older than the webhook.
    const [row] = await database.query<Row>(sql`
      WITH added AS (${insertAtHead([name])})
      UPDATE webhook SET lease_id = ${id}, leased_until = ${fromNow(leaseMs)}
      WHERE name = ${name} AND gone_url IS DISTINCT FROM ${digestOf(url)}
        AND (leased_until IS NULL OR leased_until <= ${NOW} OR lease_id = ${previous?.id ?? null})
      RETURNING position, token, pending, failures, max_message_bytes AS "maxMessageBytes"`);
    return row ? new WebhookLease(database, target, id, leaseMs, row) : null;
  }

  private constructor(
    private readonly database: Queryable,
    private readonly target: Target,
    private readonly id: string,
    private readonly leaseMs: number,
    row: Row,
  ) {
    this.cursor = { position: Number(row.position), token: row.token };
    this.savedCursor = this.cursor;
    this.pending = row.pending === null ? null : JSON.parse(row.pending);
    this.failures = row.failures;
    this.maxMessageBytes = row.maxMessageBytes;
  }

  markDelivered({ end }: PendingMessage): void {
    this.cursor = end;
    this.pending = null;
    this.failures = 0;
    this.hasDelivered = true;
  }

  /** Written apart from `save`, which would otherwise undo another replica's start. */
  async limitMessageBytes(bytes: number | null): Promise<void> {
    await this.database.query(sql`
      UPDATE webhook SET max_message_bytes = ${bytes}
      WHERE name = ${this.target.name} AND lease_id = ${this.id}`);
    this.maxMessageBytes = bytes;
  }

  /** Saves what has changed, and renews the lease. False where the lease is lost. */
  async save(): Promise<boolean> {
    const isUnchanged = !this.pending && sameCursor(this.cursor, this.savedCursor);
    if (isUnchanged && performance.now() - this.savedAt < this.leaseMs / 4) return true;
    return this.update(this.id, this.leaseMs, null);
  }

  /** Saves what has changed, and lets any replica go on from there. */
  async release(failed: FailedAttempt | null): Promise<void> {
    if (failed) this.failures++;
    await this.update(null, failed?.waitMs ?? 0, failed);
  }

  /** The cursor is compared too, since a restore can bring back this lease with an older one. */
  private async update(
    id: string | null,
    forMs: number,
    failed: FailedAttempt | null,
  ): Promise<boolean> {
    const { cursor, pending, savedCursor, hasDelivered, failures, target } = this;
    const [row] = await this.database.query<Pick<Row, "maxMessageBytes">>(sql`
      UPDATE webhook SET position = ${cursor.position}, token = ${cursor.token},
        pending = ${pending && JSON.stringify(pending)},
        lease_id = ${id}, leased_until = ${fromNow(forMs)}, failures = ${failures},
        last_error = coalesce(${failed?.error ?? null}, CASE WHEN ${failures > 0} THEN last_error END),
        gone_url = coalesce(${failed?.isGone ? digestOf(target.url) : null}, gone_url),
        last_delivered_at = CASE WHEN ${hasDelivered} THEN ${NOW} ELSE last_delivered_at END
      WHERE name = ${target.name} AND lease_id = ${this.id}
        AND position = ${savedCursor.position} AND token = ${savedCursor.token}
      RETURNING max_message_bytes AS "maxMessageBytes"`);
    if (!row) return false;
    this.maxMessageBytes = row.maxMessageBytes;
    this.savedCursor = cursor;
    this.savedAt = performance.now();
    this.hasDelivered = false;
    return true;
  }
}

/** A URL's path and query may hold a token, and its password could be guessed from a digest. */
function digestOf({ origin, pathname, search }: URL): string {
  return hash("sha256", origin + pathname + search, "base64url");
}

function insertAtHead(names: string[]): Sql {
  return sql`
    INSERT INTO webhook (name, position, token)
    SELECT added, position, token FROM log_bound, unnest(${names.toSorted()}::text[]) AS added
    WHERE log_bound.name = 'head'
    ON CONFLICT DO NOTHING`;
}

/** Rounded down, as the column would otherwise round a lease of no length up into the future. */
function fromNow(ms: number): Sql {
  return sql`date_trunc('milliseconds', ${NOW} + make_interval(secs => ${ms / 1000}))`;
}
