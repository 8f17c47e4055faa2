// Released databases and clients hold these exact bytes. Never change a value here.
import { expect, test } from "vitest";
import { encodeCursor, parseCursor } from "../../src/domain/cursor.js";
import { availabilityId } from "../../src/domain/key.js";
import { toCandidate } from "../../src/domain/outcomes.js";
import { retirementsOf } from "../../src/domain/retirement.js";
import { parseEvent } from "../../src/events/parse-event.js";
import { decodeRecord, encodeRecord } from "../../src/store/records/record-format.js";
import { FULL_EVENT, nodeEvent } from "../support/events.js";

const ACCEPTED_AT = "2026-06-01T08:00:03.000Z";

const GOLDEN = {
  "every field": {
    key: "NODE\u001fTWEED-GRÜN\u001fYORK\u001fPICK\u001fMETRE\u001fNEW\u001fCHANNEL\u001fTRADE\u001fmill",
    id: "Tk9ERR9UV0VFRC1HUsOcTh9ZT1JLH1BJQ0sfTUVUUkUfTkVXH0NIQU5ORUwfVFJBREUfbWlsbA",
    rank: "2026-06-01T08:00:01.000250Zbfd6ffffffffffffkc4oEID_zOOql9N1Dn17jA",
    record:
      '[[["2026-06-01T00:00:00.000Z","2026-06-08T00:00:01.000Z",12.5,true,1,2,3,4,5,6,7,8,9],["2026-06-08T00:00:00.000Z","2500-01-01T00:00:00.000Z",40,true]],"2026-06-01T08:00:01.000250Z","2026-06-01T08:00:03.000Z","event-1","2026-06-01T08:00:02.000Z",{"weave":"herringbone"}]',
  },
  "the fewest fields": {
    key: "NODE\u001fMUG\u001fLEEDS\u001fSHP\u001f\u001f\u001f\u001f\u001f",
    id: "Tk9ERR9NVUcfTEVFRFMfU0hQHx8fHx8",
    rank: "2026-06-01T08:00:00.000000ZffffffffffffffffexRqJkNJxERUdCkQ-T-OEi",
    record:
      '[[[null,null,-1,true]],"2026-06-01T08:00:00.000Z","2026-06-01T08:00:03.000Z",null,null,null]',
  },
};

test.each([
  ["every field", FULL_EVENT],
  ["the fewest fields", nodeEvent("MUG", 0, -1)],
])("the key, id, rank and record of an event with %s", (name, event) => {
  const candidate = toCandidate(parseEvent(event, ACCEPTED_AT));
  const { encodedKey: key, rank } = candidate;
  const record = encodeRecord(candidate, ACCEPTED_AT);
  expect({ key, id: availabilityId(key), rank, record }).toEqual(GOLDEN[name]);
  expect(decodeRecord(GOLDEN[name])).toEqual({
    ...candidate.update,
    encodedKey: key,
    acceptedAt: ACCEPTED_AT,
    retired: false,
  });
});

test.each([
  ["2026-01-01T00:00:00.000Z", "2025-12-31T23:59:59.999999Z", "2025-12-31T23:59:59.999999Z"],
  ["2026-06-01T08:00:00.250001Z", "2026-06-01T08:00:00.250000Z", "2026-06-01T08:00:00.250Z"],
])("the rank and record of a retirement before %s", (computedBefore, sortable, computeTs) => {
  const { key } = GOLDEN["the fewest fields"];
  const [candidate] = retirementsOf([key], computedBefore);
  const record = `[[[null,null,0,true,null,null,null,null,null,null,null,null,null,"retired"]],"${computeTs}","${ACCEPTED_AT}",null,null,null]`;
  expect(candidate.rank).toBe(`${sortable}ffffffffffffffff~`);
  expect(encodeRecord(candidate, ACCEPTED_AT)).toBe(record);
  expect(decodeRecord({ key, record })).toMatchObject({ retired: true, computeTs });
});

test("a cursor", () => {
  expect(encodeCursor({ position: 1234, token: "00ff00ff00ff" })).toBe("1234-00ff00ff00ff");
  expect(parseCursor("1234-00ff00ff00ff")).toEqual({ position: 1234, token: "00ff00ff00ff" });
});
