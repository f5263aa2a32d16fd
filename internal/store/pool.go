package store

import (
	"context"
	"database/sql"
	"fmt"
	"sync"
)

// pool is a set of connections that keeps its statements prepared, since
// compiling a short query takes longer than running it.
type pool struct {
	*sql.DB
	// statements maps a query to its *sql.Stmt.
	statements sync.Map
}

func openPool(uri, options string, size int) (*pool, error) {
	db, err := sql.Open("sqlite", fmt.Sprintf("%s_pragma=busy_timeout(%d)&%s", uri, busyTimeout.Milliseconds(), options))
	if err != nil {
		return nil, err
	}
	db.SetMaxOpenConns(size)
	db.SetMaxIdleConns(size)
	return &pool{DB: db}, nil
}

func (p *pool) prepared(ctx context.Context, query string) (*sql.Stmt, error) {
	if kept, ok := p.statements.Load(query); ok {
		return kept.(*sql.Stmt), nil
	}
	statement, err := p.PrepareContext(ctx, query)
	if err != nil {
		return nil, err
	}
	if kept, raced := p.statements.LoadOrStore(query, statement); raced {
		return kept.(*sql.Stmt), statement.Close()
	}
	return statement, nil
}

// transact runs work in a transaction, and commits unless it fails.
func (p *pool) transact(ctx context.Context, work func(tx *txn) error) error {
	begun, err := p.BeginTx(ctx, nil)
	if err != nil {
		return err
	}
	tx := &txn{tx: begun, pool: p, statements: map[string]*sql.Stmt{}}
	defer func() { _ = begun.Rollback() }()
	if err := work(tx); err != nil {
		return err
	}
	if err := begun.Commit(); err != nil {
		return err
	}
	// The pool needs a free connection to prepare a statement, so this could
	// deadlock inside the transaction. A failure only means preparing it again later.
	for query := range tx.statements {
		_, _ = p.prepared(ctx, query)
	}
	return nil
}

// txn is a transaction.
type txn struct {
	tx         *sql.Tx
	pool       *pool
	statements map[string]*sql.Stmt
}

func (tx *txn) prepared(ctx context.Context, query string) (statement *sql.Stmt, err error) {
	if statement = tx.statements[query]; statement != nil {
		return statement, nil
	}
	if kept, ok := tx.pool.statements.Load(query); ok {
		statement = tx.tx.StmtContext(ctx, kept.(*sql.Stmt))
	} else if statement, err = tx.tx.PrepareContext(ctx, query); err != nil {
		return nil, err
	}
	tx.statements[query] = statement
	return statement, nil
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
	statement, err := tx.prepared(context.Background(), query)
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

// scan is scanRow within the transaction.
func (tx *txn) scan(query string, args []any, into ...any) (found bool, err error) {
	return scanRow(context.Background(), tx, query, args, into...)
}
