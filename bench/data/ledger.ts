import { BLOCK, NODES, numberIn, PRODUCTS, range, recordOf } from "./catalogue.ts";
import { computeMsOf, draw, eventJson, isLate, quantityOf } from "./events.ts";

/** The fields that every query and subscription selects, on either server. */
export const FIELDS =
  "productId shipNode deliveryMethod computeTs eventId sellableQuantity inStock";

export interface StoredRecord {
  productId: string;
  shipNode: string;
  computeTs: string | Date;
  eventId: string;
  sellableQuantity: number;
}

export type ReadProducts = (products: number[]) => Promise<StoredRecord[]>;

const PRODUCTS_A_READ = 20;

/**
 * Works out, apart from any server, what one must hold. Events are numbered: the first block
 * creates the records, and the rest fall at random on those of the first `updatedProducts`.
 */
export class Ledger {
  readonly products: number;
  private readonly updatedProducts: number;
  private readonly tenantId: string | undefined;
  private readonly winners: Int32Array;
  /** The number of the first event that has not been sent. */
  next = BLOCK;

  constructor(products = PRODUCTS, updatedProducts = products, tenantId?: string) {
    this.products = products;
    this.updatedProducts = updatedProducts;
    this.tenantId = tenantId;
    this.winners = new Int32Array(products * NODES).map((_, record) => record % BLOCK);
  }

  recordOf(event: number): number {
    if (event < BLOCK) return event;
    return recordOf(draw(3, event, this.updatedProducts), draw(4, event, NODES));
  }

  eventsJson(first: number, count: number): string[] {
    return range(count).map((offset) =>
      eventJson(first + offset, this.recordOf(first + offset), this.tenantId),
    );
  }

  /** Counts the next events as sent, and returns the number of the first. */
  take(count: number): number {
    const first = this.reserve(count);
    this.acknowledge(first, count);
    return first;
  }

  /** Sets numbers aside for events that may be refused, and returns the first. */
  reserve(count: number): number {
    this.next += count;
    return this.next - count;
  }

  /** Counts reserved events as delivered, in any order. */
  acknowledge(first: number, count: number): void {
    for (let event = first; event < first + count; event++) {
      const record = this.recordOf(event);
      if (!isLate(event)) this.winners[record] = Math.max(this.winners[record] ?? 0, event);
    }
  }

  /** A product's sum over its nodes. */
  totalOf(product: number): number {
    const winners = range(NODES).map((node) => this.winners[recordOf(product, node)] ?? NaN);
    return winners.reduce((sum, event) => sum + quantityOf(event), 0);
  }

  checkRecords(records: StoredRecord[], count: number): void {
    const seen = new Set<number>();
    for (const stored of records) {
      const record = recordOf(numberIn(stored.productId), numberIn(stored.shipNode));
      const winner = this.winners[record] ?? NaN;
      seen.add(record);
      if (
        stored.eventId !== `event-${winner}` ||
        stored.sellableQuantity !== quantityOf(winner) ||
        new Date(stored.computeTs).getTime() !== computeMsOf(winner)
      ) {
        throw new Error(`A record should hold event-${winner}: ${JSON.stringify(stored)}`);
      }
    }
    if (records.length !== count || seen.size !== count) {
      throw new Error(
        `Expected ${count} records, and got ${records.length} (${seen.size} distinct).`,
      );
    }
  }

  /** Checks every record, or in a larger table a block's worth from all over it. */
  async checkStored(read: ReadProducts): Promise<void> {
    const blocks = this.products / PRODUCTS;
    const sample = range(PRODUCTS).map((n) => draw(this.next, n, blocks) * PRODUCTS + n);
    while (sample.length > 0) {
      this.checkRecords(await read(sample.splice(0, PRODUCTS_A_READ)), PRODUCTS_A_READ * NODES);
    }
  }
}
