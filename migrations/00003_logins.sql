-- +goose Up

-- The browsers that are logged in to a dashboard on this database. key is a
-- keyed hash of the cookie, so the table cannot be used to log in.
CREATE TABLE logins (
    key        TEXT PRIMARY KEY,
    expires_at INTEGER NOT NULL
) STRICT, WITHOUT ROWID;
