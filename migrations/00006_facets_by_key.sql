-- +goose Up

-- With its rows in the order of their key, a filter over many runs reads one
-- page for a facet, where an index and a table took two.
CREATE TABLE facets_by_key (
    block   INTEGER NOT NULL,
    name    TEXT NOT NULL,
    members BLOB NOT NULL,
    PRIMARY KEY (block, name)
) STRICT, WITHOUT ROWID;
INSERT INTO facets_by_key SELECT block, name, members FROM facets ORDER BY block, name;
DROP TABLE facets;
ALTER TABLE facets_by_key RENAME TO facets;
