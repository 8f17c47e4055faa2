import type { Logger } from "pino";
import type { Channel } from "../domain/channel/channel.js";
import { type ChannelProblem, ProblemFinder } from "../domain/channel/problems.js";
import { inTurns } from "../overload/scheduler.js";
import { Semaphore } from "../overload/semaphore.js";
import type { Queryable } from "../store/connection/lanes.js";
import { readKeyKinds, WALK_START } from "../store/records/read-key-kinds.js";

/** What a caller waits for. The background does the rest. */
const MAX_STEPS_FOR_A_CALLER = 5;

interface Search {
  name: string;
  finder: ProblemFinder;
  /** Whether it has been shown every record's key. */
  isComplete: boolean;
  logged: Set<string>;
}

/** Looks for the ids in the config among the records' keys, and stops once it has found them all. */
export class ChannelProblems {
  private readonly searches = new WeakMap<Channel, Search>();
  private readonly steps = new Semaphore(1);
  private walk = WALK_START;

  constructor(
    private readonly channels: () => readonly Channel[],
    private readonly database: Queryable,
    private readonly log: Logger,
  ) {}

  /** Null until this replica has found every id, or looked through every record. */
  async of(channel: Channel): Promise<ChannelProblem[] | null> {
    for (let step = 0; step < MAX_STEPS_FOR_A_CALLER; step++) {
      if (this.searches.get(channel)?.finder.isSatisfied || !(await this.advance())) break;
    }
    const search = this.searches.get(channel);
    return search?.isComplete || search?.finder.isSatisfied ? search.finder.problems() : null;
  }

  /** Looks at some more keys. Returns whether there are more at once. */
  advance(): Promise<boolean> {
    return this.steps.run(async () => {
      const searches = this.channels()
        .map((channel) => this.searches.get(channel) ?? this.begin(channel))
        .filter(({ finder }) => !finder.isSatisfied);
      if (searches.length === 0) return false;
      const { keys, walk, hasMore } = await readKeyKinds(this.database, this.walk);
      for (const search of searches) {
        await inTurns(
          "bulk",
          keys,
          () => 100,
          (key) => search.finder.see(key),
        );
        search.isComplete ||= walk.afterKey === null;
        if (!hasMore) this.logNewProblems(search);
      }
      this.walk = walk;
      return hasMore;
    });
  }

  /** The others lose nothing by seeing the same keys again. */
  private begin(channel: Channel): Search {
    const finder = new ProblemFinder(channel);
    const search = { name: channel.name, finder, isComplete: false, logged: new Set<string>() };
    this.searches.set(channel, search);
    this.walk = WALK_START;
    return search;
  }

  private logNewProblems({ name, finder, logged }: Search): void {
    for (const { message, hint } of finder.problems()) {
      if (logged.has(message)) continue;
      logged.add(message);
      this.log.warn({ channel: name }, `A channel's ${message} ${hint}`.trim());
    }
  }
}
