package main

import (
	"cmp"
	"context"
	"database/sql"
	"database/sql/driver"
	_ "embed"
	"encoding/json"
	"errors"
	"fmt"
	"os"
	"strings"

	"github.com/ollama/ollama/api"
	"modernc.org/sqlite"
)

//go:embed seed.sql
var seed string

// archive is the database, as one user sees it.
type archive struct {
	db    *sql.DB
	user  string
	embed embedder
}

// embedder gives one vector for each text.
type embedder func(ctx context.Context, texts []string) ([][]float32, error)

func init() {
	// Ollama's vectors have length 1, so their dot product is the cosine.
	sqlite.MustRegisterDeterministicScalarFunction("similarity", 2, func(_ *sqlite.FunctionContext, args []driver.Value) (driver.Value, error) {
		var a, b []float64
		if err := cmp.Or(json.Unmarshal(fmt.Append(nil, args[0]), &a), json.Unmarshal(fmt.Append(nil, args[1]), &b)); err != nil || len(a) != len(b) {
			return nil, errors.New("the vectors are not of one embedding model")
		}
		sum := 0.0
		for i := range a {
			sum += a[i] * b[i]
		}
		return sum, nil
	})
}

func embedWithOllama(ctx context.Context, texts []string) ([][]float32, error) {
	client, err := api.ClientFromEnvironment()
	if err != nil {
		return nil, err
	}
	response, err := client.Embed(ctx, &api.EmbedRequest{Model: cmp.Or(os.Getenv("FINANCE_EMBEDDER"), "all-minilm"), Input: texts})
	if err != nil || len(response.Embeddings) != len(texts) {
		return nil, cmp.Or(err, errors.New("some embeddings are missing"))
	}
	return response.Embeddings, nil
}

func openArchive(path, user string, embed embedder) (*archive, error) {
	db, err := sql.Open("sqlite", path+"?_pragma=busy_timeout(5000)")
	if err != nil {
		return nil, err
	}
	// A database in memory lives in its one connection.
	db.SetMaxOpenConns(1)
	_, err = db.Exec(seed)
	return &archive{db, user, embed}, err
}

// nearest lists the two texts that are closest in meaning to a query, among the
// rows that a SELECT of label and text gives.
func (a *archive) nearest(ctx context.Context, query, rows string, filters ...any) (string, error) {
	vector, err := a.embedQuery(ctx, query)
	if err != nil {
		return "", err
	}
	var found string
	err = a.db.QueryRowContext(ctx, `SELECT coalesce(group_concat(label || text, char(10)), 'Nothing was found.')
		FROM (SELECT * FROM (`+rows+`) JOIN embeddings USING (text) ORDER BY similarity(embedding, :query) DESC LIMIT 2)`,
		append(filters, sql.Named("query", vector))...).Scan(&found)
	return found, err
}

// embedQuery also embeds the texts that are new, so that listing the tools needs no model.
func (a *archive) embedQuery(ctx context.Context, query string) (string, error) {
	var listed []byte
	var texts []string
	row := a.db.QueryRowContext(ctx, `SELECT json_group_array(text)
		FROM (SELECT text FROM reports UNION SELECT text FROM memories EXCEPT SELECT text FROM embeddings)`)
	if err := row.Scan(&listed); err != nil {
		return "", err
	}
	if err := json.Unmarshal(listed, &texts); err != nil {
		return "", err
	}
	vectors, err := a.embed(ctx, append(texts, query))
	if err != nil {
		return "", fmt.Errorf("embedding: %w", err)
	}
	for i, text := range texts {
		if _, err := a.db.ExecContext(ctx, `INSERT OR IGNORE INTO embeddings VALUES (?, ?)`, text, encode(vectors[i])); err != nil {
			return "", err
		}
	}
	return encode(vectors[len(texts)]), nil
}

// encode writes a vector as a JSON array.
func encode(vector []float32) string { return strings.ReplaceAll(fmt.Sprint(vector), " ", ",") }

type reportQuery struct {
	Ticker     string `json:"ticker"`
	Query      string `json:"query"`
	ReportType string `json:"report_type"`
	Year       int    `json:"year"`
}

func (a *archive) searchReports(ctx context.Context, q reportQuery) (string, error) {
	return a.nearest(ctx, q.Query, `SELECT format('%s %s %d: ', ticker, type, year) AS label, text FROM reports
		WHERE ticker = :ticker AND :type IN ('', type) AND :year IN (0, year)`,
		sql.Named("ticker", q.Ticker), sql.Named("type", q.ReportType), sql.Named("year", q.Year))
}

type metricQuery struct {
	Ticker string `json:"ticker"`
	Metric string `json:"metric"`
	Year   int    `json:"year"`
}

func (a *archive) computeMetric(ctx context.Context, q metricQuery) (answer string, _ error) {
	err := a.db.QueryRowContext(ctx, `SELECT CASE ?
			WHEN 'pe_ratio' THEN format('%.1f', market_value / income)
			WHEN 'return_on_equity' THEN format('%.1f%%', 100 * income / equity)
			WHEN 'debt_to_equity' THEN format('%.2f', debt / equity) END
		FROM figures WHERE ticker = ? AND year = ?`, q.Metric, q.Ticker, q.Year).Scan(&answer)
	if errors.Is(err, sql.ErrNoRows) {
		return "There are no figures for that company and year.", nil
	}
	return fmt.Sprintf("%s %s %d: %s", q.Ticker, q.Metric, q.Year, answer), err
}

type memory struct {
	Text string `json:"text"`
}

func (a *archive) remember(ctx context.Context, m memory) (string, error) {
	_, err := a.db.ExecContext(ctx, `INSERT OR IGNORE INTO memories VALUES (?, ?)`, a.user, m.Text)
	return "Saved.", err
}

type memoryQuery struct {
	Query string `json:"query"`
}

func (a *archive) recall(ctx context.Context, q memoryQuery) (string, error) {
	return a.nearest(ctx, q.Query, `SELECT '' AS label, text FROM memories WHERE user = :user`, sql.Named("user", a.user))
}
