import { type FieldNode, type GraphQLResolveInfo, Kind, type SelectionSetNode } from "graphql";
import { checkLimit, LIMITS } from "../../base/limits.js";
import type { RowSize } from "../../overload/footprint.js";

/** How many bytes of reply a selection makes: of any row, and of each part of a row's size. */
interface Shape {
  fixed: number;
  keyCopies: number;
  perWindow: number;
  payloadCopies: number;
}

type Fragments = GraphQLResolveInfo["fragments"];

const VALUE_BYTES = 16;
const ROW_BYTES = 200;
/** Looking through a window takes about as long as writing this many bytes of reply. */
const WINDOW_SEARCH_BYTES = 2;

const shapes = new WeakMap<FieldNode, Shape>();

/**
 * Estimates, before it is built, what each row costs under the selection of the field that is being
 * resolved: its part of the reply, and twice its stored text. Time is in proportion to it too.
 */
export function rowWeigher({
  fieldNodes,
  fragments,
}: GraphQLResolveInfo): (size: RowSize) => number {
  const only = fieldNodes.length === 1 ? fieldNodes[0] : undefined;
  const shape = (only && shapes.get(only)) ?? shapeOf(fieldNodes, fragments);
  if (only) shapes.set(only, shape);

  return ({ storedBytes, keyBytes, windows, payloadBytes }) => {
    const reply =
      shape.fixed +
      keyBytes * (1 + shape.keyCopies) +
      windows * shape.perWindow +
      payloadBytes * shape.payloadCopies;
    checkLimit("bytes of one item, with its aliases,", reply, LIMITS.itemReplyBytes);
    return ROW_BYTES + 2 * storedBytes + reply;
  };
}

function shapeOf(nodes: readonly FieldNode[], fragments: Fragments): Shape {
  const shape: Shape = { fixed: 0, keyCopies: 0, perWindow: 0, payloadCopies: 0 };
  for (const [responseKey, merged] of subfieldsOf(nodes, fragments)) {
    const name = merged[0]?.name.value;
    const inner = shapeOf(merged, fragments);
    shape.fixed += responseKey.length + VALUE_BYTES;
    if (name === "futureAvailability") {
      shape.perWindow += VALUE_BYTES + inner.fixed;
      continue;
    }
    shape.fixed += inner.fixed;
    shape.keyCopies += inner.keyCopies;
    shape.perWindow += inner.perWindow;
    shape.payloadCopies += inner.payloadCopies;
    if (name === "windowAt" || name === "sellableAt") shape.perWindow += WINDOW_SEARCH_BYTES;
    else if (name === "itemAttributes" || name === "body") shape.payloadCopies++;
    else if (name === "id" || name === "availabilityId" || name !== responseKey) shape.keyCopies++;
  }
  return shape;
}

/** By response key, as execution merges them. Skipped fields are counted, which errs high. */
function subfieldsOf(nodes: readonly FieldNode[], fragments: Fragments): Map<string, FieldNode[]> {
  const fields = new Map<string, FieldNode[]>();
  const collect = (set: SelectionSetNode | undefined): void => {
    for (const selection of set?.selections ?? []) {
      if (selection.kind === Kind.FIELD) {
        const responseKey = (selection.alias ?? selection.name).value;
        const merged = fields.get(responseKey);
        if (merged) merged.push(selection);
        else fields.set(responseKey, [selection]);
      } else {
        const isSpread = selection.kind === Kind.FRAGMENT_SPREAD;
        collect((isSpread ? fragments[selection.name.value] : selection)?.selectionSet);
      }
    }
  };
  for (const { selectionSet } of nodes) collect(selectionSet);
  return fields;
}
