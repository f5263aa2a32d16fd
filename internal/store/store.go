// Package store keeps runs and trials in SQLite, and holds all the SQL.
//
// AddTrials commits trials together with everything derived from them: the
// roll-ups that rates are read from (rollup.go), the index behind trial filters
// (facet.go), the search index (words.go) and the counts of issues (issue.go)
// and of misses (miss.go). No query of a page therefore reads more trials than it shows.
//
// Several processes may share one file. Iterators read a page at a time and
// hold no transaction while they yield, so their callers may write.
package store

import (
	"context"
	"errors"
	"fmt"
	"sync"
	"time"

	"modernc.org/sqlite"
	sqlite3 "modernc.org/sqlite/lib"

	"toolmend/internal/contract"
)

// ErrNotFound means that there is no such run, case or trial.
var ErrNotFound = errors.New("not found")

// Store is an open database. It is safe for concurrent use.
type Store struct {
	// db is for reading. writer has one connection, so that the writers of a
	// process queue instead of polling for SQLite's lock; use it through write.
	db, writer *pool
	// path is empty for a database in memory.
	path    string
	now     func() time.Time
	tools   contract.Cache
	cleanup func() error

	claimsMu sync.Mutex
	claims   map[shardKey]func() error
}

// Close closes the database. A run that was not finished shows as died.
func (s *Store) Close() error {
	return errors.Join(s.dropClaims(), s.db.Close(), s.writer.Close(), s.cleanup())
}

// write runs change in an immediate transaction, and commits unless it fails.
func (s *Store) write(ctx context.Context, change func(tx *txn) error) error {
	return s.withAdvice(s.writer.transact(ctx, change))
}

// read runs queries that must agree with each other on one snapshot.
func (s *Store) read(ctx context.Context, queries func(q querier) error) error {
	err := s.db.transact(ctx, func(tx *txn) error { return queries(tx) })
	if err != nil && ctx.Err() != nil {
		// Cancelling closes the transaction's statements, and their errors do not say why.
		return ctx.Err()
	}
	return err
}

// withAdvice adds what to do to those SQLite errors that a user can fix.
func (s *Store) withAdvice(err error) error {
	failure, ok := errors.AsType[*sqlite.Error](err)
	if !ok {
		return err
	}
	switch failure.Code() & 0xff {
	case sqlite3.SQLITE_FULL, sqlite3.SQLITE_IOERR:
		return fmt.Errorf("cannot write %s; if its disk is full, make room and try again, as what was stored is safe: %w", s.path, err)
	case sqlite3.SQLITE_BUSY:
		return fmt.Errorf("another process has kept %s locked for %s: %w", s.path, busyTimeout, err)
	case sqlite3.SQLITE_NOTADB:
		return fmt.Errorf("%s is %w", s.path, ErrForeign)
	default:
		return fmt.Errorf("%s: %w", s.path, err)
	}
}
