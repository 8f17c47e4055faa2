// Runs before each test file. Files share a process, so each leaves it as it found it.
import { afterAll, afterEach, beforeEach, vi } from "vitest";
import { closeScope, defer, openScope } from "./cleanup.js";

openScope();
defer(() => vi.useRealTimers().restoreAllMocks().unstubAllEnvs().unstubAllGlobals());
afterAll(closeScope);

beforeEach(openScope);
afterEach(closeScope);
