-- The first release stored no cause. It is the reason without what differs between events.
-- The trigger fills in "replayable". Of the letters with a cause, only these sizes can be truncated.
UPDATE "dead_letter" SET "replayable" = NULL, "cause" = coalesce("cause",
    regexp_replace(regexp_replace(regexp_replace(regexp_replace(regexp_replace(regexp_replace("reason",
        ', but (is|holds) .*', ''),
        '(not valid JSON|not UTF-8 text): (?!it ends inside|the rest of this line).*', '\1'),
        '\[\d+\]', '[]', 'g'),
        'no further in the future than .*', 'no further in the future than the clock allows'),
        '^type must be one of .*', 'type must be one of the known types'),
        ' after byte \d+', ''))
WHERE "cause" IS NULL OR octet_length("body") IN (0, 4096) OR octet_length("body") >= 1048576;
