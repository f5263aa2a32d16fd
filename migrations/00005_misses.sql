-- +goose Up

-- Nothing read these.
ALTER TABLE case_tallies DROP COLUMN extra_right;
ALTER TABLE session_turns DROP COLUMN at;
ALTER TABLE session_turns DROP COLUMN transcript;

-- A trial's misses as JSON, or '' for none.
ALTER TABLE trials ADD COLUMN misses TEXT NOT NULL DEFAULT '';

-- Misses, counted by place and kind. cases is 'prompt' or 'replay'.
CREATE TABLE miss_totals (
    arm   INTEGER NOT NULL REFERENCES arms ON DELETE CASCADE,
    tool  TEXT NOT NULL,
    field TEXT NOT NULL,
    kind  TEXT NOT NULL,
    cases TEXT NOT NULL,
    count INTEGER NOT NULL,
    PRIMARY KEY (arm, tool, field, kind, cases)
) STRICT, WITHOUT ROWID;

-- The same, split by their values. It grows with the trials, so only examples are read from it.
CREATE TABLE miss_values (
    arm      INTEGER NOT NULL REFERENCES arms ON DELETE CASCADE,
    tool     TEXT NOT NULL,
    field    TEXT NOT NULL,
    kind     TEXT NOT NULL,
    cases    TEXT NOT NULL,
    expected TEXT NOT NULL,
    actual   TEXT NOT NULL,
    pattern  TEXT NOT NULL,
    detail   TEXT NOT NULL,
    count    INTEGER NOT NULL,
    example  INTEGER NOT NULL,
    PRIMARY KEY (arm, tool, field, kind, cases, expected, actual, pattern, detail)
) STRICT, WITHOUT ROWID;

-- Opening the database counts these runs again from their transcripts, and keeps
-- their grades; see internal/store/recount.go. A migration that adds a rate
-- needs only the INSERT, with OR IGNORE: an earlier one may have listed the runs.
CREATE TABLE runs_to_recount (
    run INTEGER PRIMARY KEY REFERENCES runs ON DELETE CASCADE
) STRICT;
INSERT INTO runs_to_recount SELECT id FROM runs;
