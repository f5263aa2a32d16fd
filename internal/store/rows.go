package store

import (
	"context"
	"database/sql"
	"errors"
	"iter"
	"time"
)

// querier is a pool or a transaction.
type querier interface {
	prepared(ctx context.Context, query string) (*sql.Stmt, error)
}

// scanRow reads the first row of a query, and reports whether there was one.
func scanRow(ctx context.Context, q querier, query string, args []any, into ...any) (found bool, err error) {
	statement, err := q.prepared(ctx, query)
	if err != nil {
		return false, err
	}
	err = statement.QueryRowContext(ctx, args...).Scan(into...)
	if errors.Is(err, sql.ErrNoRows) {
		return false, nil
	}
	return err == nil, err
}

// errStop ends eachRow early without an error.
var errStop = errors.New("stop")

// eachRow calls visit for each row of a query. SQLite compiles a query again on
// each call if it has a bare `LIMIT ?`, so write `LIMIT +?`.
func eachRow(ctx context.Context, q querier, visit func(*sql.Rows) error, query string, args ...any) error {
	statement, err := q.prepared(ctx, query)
	if err != nil {
		return err
	}
	rows, err := statement.QueryContext(ctx, args...)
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
