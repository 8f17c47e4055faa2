import { isDeepStrictEqual } from "node:util";
import { createClient } from "graphql-ws";
import { expect, vi } from "vitest";
import WebSocket from "ws";
import { Shopper, STOCK_CHANGED } from "../channels/shop.js";
import { PRODUCTS } from "./batches.js";

/** A product whose every update raises it. The others' few answers would not show one's age. */
export const RISING = "RISING";
const productIds = [...PRODUCTS, RISING];

/** A storefront subscriber that outlives its connections. It has no cursor to resume from. */
export class StockFollower {
  private readonly latest = new Map();
  private rises = 0;

  constructor(
    private readonly recorder,
    readonly name,
  ) {}

  /** Listens to one replica, until the connection ends or `signal` aborts. */
  async listen({ name, service }, signal) {
    const connectedAt = performance.now();
    const url = new Shopper(service.url, "default").socketUrl;
    const client = createClient({ url, webSocketImpl: WebSocket, retryAttempts: 0 });
    const results = client.iterate({ query: STOCK_CHANGED, variables: { productIds } });
    const leave = () => results.return();
    signal.addEventListener("abort", leave);
    const surprise = (what) => this.recorder.surprises.push(`${this.name}, on ${name}: ${what}`);
    const answered = new Set();
    try {
      for await (const { data, errors } of results) {
        if (errors) throw errors;
        const answer = data.productStockChanged;
        const { productId, quantity } = answer;
        const last = this.latest.get(productId);
        if (answered.has(productId) && isDeepStrictEqual(answer, last))
          surprise(`${productId} was ${quantity} twice running`);
        if (productId === RISING && quantity < last?.quantity)
          surprise(`${productId} went back from ${last.quantity} to ${quantity}`);
        if (productId === RISING && quantity > last?.quantity) this.rises++;
        answered.add(productId);
        this.latest.set(productId, answer);
      }
      if (!signal.aborted) surprise("ended with no error");
    } catch (error) {
      // It outlasts the database's faults. Only its own replica's may end it.
      const excused =
        !Array.isArray(error) && (service.killed || service.signalledAt > connectedAt);
      if (!excused) surprise(`dropped by ${error.message ?? error.code ?? JSON.stringify(error)}`);
    } finally {
      signal.removeEventListener("abort", leave);
      Promise.resolve(client.dispose()).catch(() => {});
    }
  }

  /** Waits until its last answers equal a query's. Call it once the writers have stopped. */
  async verify({ service }) {
    const query = () => new Shopper(service.url, "default").products(productIds);
    const expected = await vi.waitFor(query, 45_000);
    const latest = () => productIds.map((productId) => this.latest.get(productId));
    await expect.poll(latest, { message: this.name }).toEqual(expected);
    expect(this.rises, `rises seen by ${this.name}`).toBeGreaterThan(1);
  }
}
