import type { Transition } from "../../../domain/change.js";
import type { Scope } from "../../../domain/key.js";
import type { Outcome } from "../../../domain/outcomes.js";
import type { ResultCode } from "../../../ingest/report.js";
import { defineEnum } from "../../enums.js";

export const ScopeEnum = defineEnum<Scope>("Scope", "Where a figure applies.", {
  NODE: "One ship node: a store or a warehouse.",
  NETWORK: "One distribution group.",
});

export const TransitionEnum = defineEnum<Transition>(
  "Transition",
  "How an update changed `inStock`.",
  {
    FIRST_IN_STOCK: "A new record arrived in stock.",
    BACK_IN_STOCK: "The record was out of stock, and is now in stock.",
    OUT_OF_STOCK: "The record was in stock, and is now out of stock.",
  },
);

export const OutcomeEnum = defineEnum<Outcome>("IngestOutcome", "What became of an event.", {
  ACCEPTED: "It is the freshest for its record: stored, and pushed to subscribers.",
  STALE: "The record holds a later computeTs, or figures that win the tie.",
  DUPLICATE: "The record already holds this computeTs and these windows.",
  IGNORED: "A supply or demand event, which says nothing about availability.",
  INVALID: "It cannot be used. `reason` says why.",
});

export const ResultCodeEnum = defineEnum<ResultCode>(
  "IngestResultCode",
  "Why a result is INVALID through no fault of an event.",
  { NO_SUCH_LETTER: "The id given to replayDeadLetters names no dead letter." },
);
