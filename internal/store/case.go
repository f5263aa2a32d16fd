package store

import (
	"cmp"
	"context"
	"crypto/sha256"
	"database/sql"
	"fmt"
	"iter"
	"strings"

	"toolmend/internal/chat"
	"toolmend/internal/contract"
	"toolmend/internal/dataset"
	"toolmend/internal/jsonval"
)

const (
	// A transaction ends at either bound, so that other writers get their turn
	// and memory stays flat.
	batchRows  = 512
	batchBytes = 4 << 20
	// pageRows is how many rows an iterator reads at once.
	pageRows = 128
	// promptBytes is how much of a case's prompt lists show and search finds.
	promptBytes = 1000
)

// caseRow is a case that is encoded before the transaction, to keep that short.
type caseRow struct {
	suite, name, hash, body, tags, prompt string
	tagList                               []string
	replay, mustPass                      bool
	position                              []byte
	tools                                 *contract.Set
}

func newCaseRow(c *dataset.Case) caseRow {
	row := caseRow{
		suite: c.Suite, name: c.ID, hash: c.Hash(), body: string(c.Body()), tagList: c.Tags,
		replay: c.IsReplay(), mustPass: c.MustPass, position: position(c), tools: c.Tools,
	}
	if len(c.Tags) > 0 {
		row.tags = jsonval.Encode(c.Tags)
	}
	for _, message := range c.Messages {
		if message.Role == chat.User {
			row.prompt = clip(message.Content, promptBytes)
		}
	}
	return row
}

func toolsHash(tools *contract.Set) string {
	if tools == nil {
		return ""
	}
	return tools.Hash()
}

// position is a sort key: the tools, the system prompt, the first words of the
// conversation and then its turns, so that cases which share a prompt prefix
// are adjacent. A hash of the case's name makes it unique, and the same in every database.
func position(c *dataset.Case) []byte {
	const turns, opening = 6, 16
	key := make([]byte, 0, 64)
	add := func(text string, size int) {
		sum := sha256.Sum256([]byte(text))
		key = append(key, sum[:size]...)
	}
	messages, _ := c.Split()
	system := ""
	if len(messages) > 0 && messages[0].Role == chat.System {
		system, messages = messages[0].Content, messages[1:]
	}
	add(toolsHash(c.Tools), 4)
	add(system, 3)
	if len(messages) > 0 {
		key = append(key, messages[0].Content[:min(opening, len(messages[0].Content))]...)
	}
	for _, message := range messages[:min(turns, len(messages))] {
		add(message.Content, 3)
	}
	add(c.Suite+"\x00"+c.ID, 10)
	return key
}

// clip cuts text to about size bytes, at the boundary of a character.
func clip(text string, size int) string {
	if len(text) <= size {
		return text
	}
	return strings.ToValidUTF8(text[:size], "") + "…"
}

func (s *Store) addCases(ctx context.Context, key runKey, cases iter.Seq2[*dataset.Case, error]) error {
	var rows []caseRow
	size := 0
	flush := func() error {
		err := s.write(ctx, func(tx *txn) error {
			if err := insertCases(tx, key, rows); err != nil {
				return err
			}
			return s.touch(tx, key)
		})
		rows, size = rows[:0], 0
		return err
	}
	for c, err := range cases {
		if err != nil {
			return err
		}
		rows = append(rows, newCaseRow(c))
		if size += len(rows[len(rows)-1].body); len(rows) == batchRows || size >= batchBytes {
			if err := flush(); err != nil {
				return err
			}
		}
	}
	return flush()
}

// insertCases skips the cases that the run has already.
func insertCases(tx *txn, key runKey, rows []caseRow) error {
	toolSets := map[string]int64{}
	choices := map[choice]bool{}
	for _, row := range rows {
		hash := toolsHash(row.tools)
		if toolSets[hash] == 0 {
			id, err := insertToolSet(tx, key, row.tools)
			if err != nil {
				return err
			}
			toolSets[hash] = id
		}
		bodyHash := jsonval.Hash([]byte(row.body))
		content, added, err := tx.insert(`INSERT INTO cases (body_hash, hash, replay, must_pass, tags, prompt, body)
			VALUES (?, ?, ?, ?, ?, ?, ?) ON CONFLICT DO NOTHING`,
			bodyHash, row.hash, row.replay, row.mustPass, row.tags, row.prompt, row.body)
		if err == nil && !added {
			_, err = tx.scan(`SELECT id FROM cases WHERE body_hash = ?`, []any{bodyHash}, &content)
		}
		if err != nil {
			return err
		}
		err = tx.exec(`INSERT INTO run_cases (run, suite, name, content, tool_set, position)
			VALUES (?, ?, ?, ?, ?, ?) ON CONFLICT DO NOTHING`, key, row.suite, row.name, content, toolSets[hash], row.position)
		if err != nil {
			return err
		}
		choices[choice{dimension: bySuite, value: row.suite}] = true
		for _, tag := range row.tagList {
			choices[choice{dimension: byTag, value: tag}] = true
		}
	}
	return addChoices(tx, key, choices)
}

func insertToolSet(tx *txn, key runKey, tools *contract.Set) (int64, error) {
	var id int64
	found, err := tx.scan(`SELECT id FROM tool_sets WHERE hash = ?`, []any{toolsHash(tools)}, &id)
	if err != nil {
		return 0, err
	}
	if !found {
		if id, _, err = tx.insert(`INSERT INTO tool_sets (hash, specs) VALUES (?, ?)`, toolsHash(tools), jsonval.Encode(tools)); err != nil {
			return 0, err
		}
	}
	if !found && tools != nil {
		for _, name := range tools.Names() {
			if err := tx.exec(`INSERT INTO tool_names VALUES (?, ?)`, name, id); err != nil {
				return 0, err
			}
		}
	}
	return id, tx.exec(`INSERT INTO run_tool_sets VALUES (?, ?) ON CONFLICT DO NOTHING`, key, id)
}

// storedCase is a case as read, before it is parsed.
type storedCase struct {
	id, toolSet    int64
	suite          string
	position, body []byte
}

const selectCases = `SELECT rc.id, rc.tool_set, rc.suite, rc.position, c.body
	FROM run_cases rc JOIN cases c ON c.id = rc.content`

func scanCase(rows *sql.Rows) (c storedCase, err error) {
	err = rows.Scan(&c.id, &c.toolSet, &c.suite, &c.position, &c.body)
	return c, err
}

// caseParser keeps the last tool set, which the next case mostly shares.
type caseParser struct {
	store   *Store
	toolSet int64
	tools   *contract.Set
}

func (p *caseParser) parse(ctx context.Context, c storedCase) (*dataset.Case, error) {
	if c.toolSet != p.toolSet {
		tools, err := p.store.toolSet(ctx, c.toolSet)
		if err != nil {
			return nil, err
		}
		p.toolSet, p.tools = c.toolSet, tools
	}
	return dataset.FromBody(c.suite, c.body, p.tools)
}

func (s *Store) toolSet(ctx context.Context, id int64) (*contract.Set, error) {
	var specs []byte
	err := s.db.QueryRowContext(ctx, `SELECT specs FROM tool_sets WHERE id = ?`, id).Scan(&specs)
	if err != nil || string(specs) == "null" {
		return nil, err
	}
	return s.tools.Parse(specs)
}

func (s *Store) storedCases(ctx context.Context, runID string) iter.Seq2[storedCase, error] {
	return pages(func(last storedCase) ([]storedCase, error) {
		key, err := findKey(ctx, s.db, runID)
		if err != nil {
			return nil, err
		}
		var page []storedCase
		size := 0
		err = eachRow(ctx, s.db, func(rows *sql.Rows) error {
			c, err := scanCase(rows)
			page = append(page, c)
			if size += len(c.body); err == nil && size >= batchBytes {
				return errStop
			}
			return err
		}, selectCases+` WHERE rc.run = ? AND rc.position > coalesce(?, x'') ORDER BY rc.position LIMIT +?`, key, last.position, pageRows)
		return page, err
	})
}

// RunCases yields a run's cases by tools, then system prompt, then conversation,
// which is the order that reuses a server's prompt cache.
func (s *Store) RunCases(ctx context.Context, runID string) iter.Seq2[*dataset.Case, error] {
	return func(yield func(*dataset.Case, error) bool) {
		parser := caseParser{store: s}
		for stored, err := range s.storedCases(ctx, runID) {
			var c *dataset.Case
			if err == nil {
				c, err = parser.parse(ctx, stored)
			}
			if !yield(c, err) || err != nil {
				return
			}
		}
	}
}

// Case returns a case as the run had it.
func (s *Store) Case(ctx context.Context, runID, suite, id string) (*dataset.Case, error) {
	found, err := allRows(ctx, s.db, scanCase, selectCases+`
		WHERE rc.run = (SELECT id FROM runs WHERE uid = ?) AND rc.suite = ? AND rc.name = ?`, runID, suite, id)
	if len(found) == 0 || err != nil {
		return nil, cmp.Or(err, caseNotFound(suite, id))
	}
	parser := caseParser{store: s}
	return parser.parse(ctx, found[0])
}

func caseNotFound(suite, id string) error {
	return fmt.Errorf("case %q of suite %q %w", id, suite, ErrNotFound)
}
