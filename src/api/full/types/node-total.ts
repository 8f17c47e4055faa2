import { Field, Float, Int, ObjectType } from "type-graphql";
import type { Timestamp } from "../../../domain/timestamp.js";
import type { NodeSum } from "../../../store/records/sum-nodes.js";
import { TimestampScalar } from "../../scalars.js";
import { Stock } from "./stock.js";

@ObjectType({
  simpleResolvers: true,
  description: "The sum of the records that differ only in their ship node.",
})
export class NodeTotal extends Stock {
  @Field(() => Float, {
    description: "The exact decimal sum of their figures now: 0.1 and 0.2 give 0.3.",
  })
  sellableQuantity: number;

  @Field(() => Int, { description: "How many ship nodes have a record." })
  nodeCount: number;

  @Field(() => Int, { description: "How many of them are in stock." })
  inStockNodeCount: number;

  @Field(() => Int, { description: "How many of them have no figure now, and so add nothing." })
  unknownNodeCount: number;

  @Field(() => TimestampScalar, { description: "The latest computeTs among them." })
  latestComputeTs: Timestamp;

  constructor(sum: NodeSum) {
    super(sum.key);
    this.sellableQuantity = sum.sellableQuantity;
    this.nodeCount = sum.nodeCount;
    this.inStockNodeCount = sum.inStockNodeCount;
    this.unknownNodeCount = sum.unknownNodeCount;
    this.latestComputeTs = sum.latestComputeTs;
  }
}
