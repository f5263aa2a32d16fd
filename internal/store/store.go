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
	"database/sql"
	"errors"
	"fmt"
	"iter"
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
	db, writer *sql.DB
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

// querier is the pool of readers, or a transaction.
type querier interface {
	QueryContext(ctx context.Context, query string, args ...any) (*sql.Rows, error)
	QueryRowContext(ctx context.Context, query string, args ...any) *sql.Row
}

// txn is a write transaction. Its own methods prepare each statement once.
type txn struct {
	*sql.Tx
	statements map[string]*sql.Stmt
}

// write runs change in an immediate transaction, and commits unless it fails.
func (s *Store) write(ctx context.Context, change func(tx *txn) error) error {
	tx, err := s.writer.BeginTx(ctx, nil)
	if err != nil {
		return s.explain(err)
	}
	defer func() { _ = tx.Rollback() }()
	if err := change(&txn{Tx: tx, statements: map[string]*sql.Stmt{}}); err != nil {
		return s.explain(err)
	}
	return s.explain(tx.Commit())
}

// read runs queries that must agree with each other on one snapshot.
func (s *Store) read(ctx context.Context, queries func(q querier) error) error {
	tx, err := s.db.BeginTx(ctx, nil)
	if err != nil {
		return err
	}
	defer func() { _ = tx.Rollback() }()
	return queries(tx)
}

// explain says what to do about the failures of SQLite that a user can mend.
func (s *Store) explain(err error) error {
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

func (tx *txn) prepared(query string) (*sql.Stmt, error) {
	if statement := tx.statements[query]; statement != nil {
		return statement, nil
	}
	statement, err := tx.Prepare(query)
	tx.statements[query] = statement
	return statement, err
}

// exec runs a statement for its effect.
func (tx *txn) exec(query string, args ...any) error {
	_, _, err := tx.insert(query, args...)
	return err
}

// execAll runs statements that take the same arguments, up to the first failure.
// After one, SQLite may have rolled back, and the next would commit on its own.
func (tx *txn) execAll(args []any, queries ...string) error {
	for _, query := range queries {
		if err := tx.exec(query, args...); err != nil {
			return err
		}
	}
	return nil
}

// insert reports whether the statement changed a row, and the id of a new one.
func (tx *txn) insert(query string, args ...any) (id int64, changed bool, err error) {
	statement, err := tx.prepared(query)
	if err != nil {
		return 0, false, err
	}
	result, err := statement.Exec(args...)
	if err != nil {
		return 0, false, err
	}
	rows, err := result.RowsAffected()
	if err != nil {
		return 0, false, err
	}
	id, err = result.LastInsertId()
	return id, rows > 0, err
}

// scan reads the first row of a query, and reports whether there was one.
func (tx *txn) scan(query string, args []any, into ...any) (found bool, err error) {
	statement, err := tx.prepared(query)
	if err != nil {
		return false, err
	}
	err = statement.QueryRow(args...).Scan(into...)
	if errors.Is(err, sql.ErrNoRows) {
		return false, nil
	}
	return err == nil, err
}

// errStop ends eachRow early without an error.
var errStop = errors.New("stop")

// eachRow calls visit for each row of a query. SQLite compiles a query twice
// if it has a bare `LIMIT ?`, so pages write `LIMIT +?`.
func eachRow(ctx context.Context, q querier, visit func(*sql.Rows) error, query string, args ...any) error {
	rows, err := q.QueryContext(ctx, query, args...)
	if err != nil {
		return err
	}
	defer rows.Close()
	for rows.Next() {
		if err := visit(rows); errors.Is(err, errStop) {
			return nil
		} else if err != nil {
			return err
		}
	}
	return rows.Err()
}

// allRows collects what scan makes of each row of a query.
func allRows[T any](ctx context.Context, q querier, scan func(*sql.Rows) (T, error), query string, args ...any) ([]T, error) {
	var all []T
	err := eachRow(ctx, q, func(rows *sql.Rows) error {
		item, err := scan(rows)
		all = append(all, item)
		return err
	}, query, args...)
	return all, err
}

// scanOne scans a row of one column.
func scanOne[T any](rows *sql.Rows) (T, error) {
	var value T
	err := rows.Scan(&value)
	return value, err
}

// pages yields the items of one page after another, until a page is empty.
// next is given the last item so far, or at first the zero value.
func pages[T any](next func(last T) ([]T, error)) iter.Seq2[T, error] {
	return func(yield func(T, error) bool) {
		var last T
		for {
			page, err := next(last)
			if err != nil {
				yield(last, err)
				return
			}
			if len(page) == 0 {
				return
			}
			for _, last = range page {
				if !yield(last, nil) {
					return
				}
			}
		}
	}
}

func timeOf(micros int64) time.Time { return time.UnixMicro(micros).UTC() }
