import { PrismaPg } from "@prisma/adapter-pg";
import { redeemTicket } from "./long-parameters.js";

type Adapter = Awaited<ReturnType<PrismaPg["connect"]>>;
type Queryable = Pick<Adapter, "queryRaw" | "executeRaw">;
type Query = Parameters<Adapter["queryRaw"]>[0];
/** Protected in Prisma's own types. */
type FailureHandler = { onError(error: unknown): never };

/** Prisma's adapter for `pg`, which is only lent each statement's parameters. */
export class DriverAdapter extends PrismaPg {
  override async connect(): Promise<Adapter> {
    const adapter = lendParameters(await super.connect());
    const startTransaction = adapter.startTransaction.bind(adapter);
    adapter.startTransaction = async (isolationLevel) =>
      lendParameters(await startTransaction(isolationLevel));
    return adapter;
  }
}

function lendParameters<Target extends Queryable>(target: Target): Target {
  target.queryRaw = withLentParameters(target.queryRaw.bind(target));
  target.executeRaw = withLentParameters(target.executeRaw.bind(target));
  const failures = target as Target & FailureHandler;
  const onError = failures.onError.bind(target);
  failures.onError = (error) => {
    // The debug log keeps errors too, and until V8 has formatted a stack, that holds the query.
    if (error instanceof Error) void error.stack;
    return onError(error);
  };
  return target;
}

function withLentParameters<Result>(
  run: (query: Query) => Promise<Result>,
): (query: Query) => Promise<Result> {
  return async (query) => {
    const args = query.args.map(redeemTicket);
    try {
      return await run({ ...query, args });
    } finally {
      // Prisma's debug log keeps its last 100 queries, however large, even while it is off.
      args.length = 0;
    }
  };
}
