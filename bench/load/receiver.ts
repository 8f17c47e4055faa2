import { once } from "node:events";
import { createServer } from "node:http";
import type { AddressInfo } from "node:net";
import { setTimeout as sleep } from "node:timers/promises";
import type { Cleanup } from "../run.ts";

const CURSOR = Buffer.from('{"cursor":"');
const MAX_CATCH_UP_MS = 300_000;

/** A prompt receiver of a webhook with no filter. It shares the machine, so it parses no JSON. */
export class Receiver {
  url = "";
  /** The log position of the last change received, which is also how many there have been. */
  position = 0;
  private fault: string | null = null;
  private readonly waiting: { position: number; arrive(): void }[] = [];

  static async start(cleanup: Cleanup): Promise<Receiver> {
    const receiver = new Receiver();
    const server = createServer((request, response) => {
      const chunks: Buffer[] = [];
      request.on("data", (chunk) => chunks.push(chunk));
      request.on("end", () => {
        receiver.count(Buffer.concat(chunks));
        response.writeHead(204).end();
      });
    });
    await once(server.listen(0, "127.0.0.1"), "listening");
    cleanup.add(() => server.close().closeAllConnections());
    receiver.url = `http://127.0.0.1:${(server.address() as AddressInfo).port}/`;
    return receiver;
  }

  /** Throws unless every change up to `position` comes, once and in order. */
  async reach(position: number): Promise<void> {
    const deadline = performance.now() + MAX_CATCH_UP_MS;
    while (this.position < position && !this.fault && performance.now() < deadline) await sleep(5);
    if (this.fault || this.position !== position) {
      throw new Error(this.fault ?? `The webhook sent ${this.position} of ${position} changes.`);
    }
  }

  /** How long from now the change at `position` takes to come. Ask in order of position. */
  async msUntil(position: number): Promise<number> {
    const askedAt = performance.now();
    if (position > this.position) {
      await new Promise<void>((arrive) => this.waiting.push({ position, arrive }));
    }
    return performance.now() - askedAt;
  }

  private count(body: Buffer): void {
    for (let at = body.indexOf(CURSOR); at >= 0; at = body.indexOf(CURSOR, at)) {
      at += CURSOR.length;
      const position = Number.parseInt(body.toString("latin1", at, at + 16), 10);
      if (position !== ++this.position) this.fault ??= `Change ${position} came out of turn.`;
    }
    while ((this.waiting[0]?.position ?? Infinity) <= this.position) this.waiting.shift()?.arrive();
  }
}
