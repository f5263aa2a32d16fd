-- +goose Up

-- A group's steps by day, model and outcome, so that a figure on Production can
-- lead to its own. The counts include captures that retention has removed.
CREATE TABLE capture_counts (
    in_group   TEXT NOT NULL REFERENCES capture_groups ON DELETE CASCADE,
    day        INTEGER NOT NULL,
    model      TEXT NOT NULL,
    outcome    TEXT NOT NULL,
    -- doubts names the first attempt's doubts, in the form of a group's name.
    doubts     TEXT NOT NULL,
    seen       INTEGER NOT NULL,
    first_seen INTEGER NOT NULL,
    last_seen  INTEGER NOT NULL,
    PRIMARY KEY (in_group, day, model, outcome, doubts)
) STRICT, WITHOUT ROWID;

ALTER TABLE captures ADD COLUMN doubts TEXT NOT NULL DEFAULT '';

INSERT INTO capture_counts
SELECT in_group, at / 86400000000, model, outcome, '', count(*), min(at), max(at)
FROM captures WHERE in_group IS NOT NULL GROUP BY 1, 2, 3, 4;

-- Of the steps that were already removed, only the number and the corrections are known.
INSERT INTO capture_counts
SELECT g.id, g.first_seen / 86400000000, '', kind.outcome, '',
    iif(kind.outcome = 'healed', g.corrected, g.seen - g.corrected) - (
        SELECT count(*) FROM captures c
        WHERE c.in_group = g.id AND (c.outcome IN ('repaired', 'healed', 'escalated')) = (kind.outcome = 'healed')),
    g.first_seen, g.last_seen
FROM capture_groups g, (SELECT 'healed' AS outcome UNION SELECT '') kind;

ALTER TABLE capture_groups DROP COLUMN seen;
ALTER TABLE capture_groups DROP COLUMN corrected;
ALTER TABLE capture_groups DROP COLUMN first_seen;
ALTER TABLE capture_groups DROP COLUMN last_seen;
