export const PRODUCTS = 1_000;
export const NODES = 50;
/** The records that every server starts with. A larger table is made of copies of this block. */
export const BLOCK = PRODUCTS * NODES;

/** Records are numbered so that neighbours are different products. */
export function recordOf(product: number, node: number): number {
  return Math.floor(product / PRODUCTS) * BLOCK + node * PRODUCTS + (product % PRODUCTS);
}

export function productOf(record: number): number {
  return Math.floor(record / BLOCK) * PRODUCTS + (record % PRODUCTS);
}

export function nodeOf(record: number): number {
  return Math.floor(record / PRODUCTS) % NODES;
}

export function blockPrefix(block: number): string {
  return `ITEM-${String(block).padStart(3, "0")}-`;
}

export function productId(product: number): string {
  return blockPrefix(Math.floor(product / PRODUCTS)) + String(product % PRODUCTS).padStart(3, "0");
}

export function shipNode(node: number): string {
  return `STORE-${String(node).padStart(2, "0")}`;
}

export function numberIn(id: string): number {
  return Number(id.replace(/\D/g, ""));
}

export function range(length: number): number[] {
  return Array.from({ length }, (_, index) => index);
}
