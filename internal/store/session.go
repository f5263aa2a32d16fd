package store

import (
	"context"
	"database/sql"
	"encoding/json"

	"toolmend/internal/chat"
)

// Session returns a named conversation so far, which for a new name is empty.
func (s *Store) Session(ctx context.Context, name string) ([]chat.Message, error) {
	var conversation []chat.Message
	err := eachRow(ctx, s.db, func(rows *sql.Rows) error {
		var body []byte
		if err := rows.Scan(&body); err != nil {
			return err
		}
		var turn []chat.Message
		err := json.Unmarshal(body, &turn)
		conversation = append(conversation, turn...)
		return err
	}, `SELECT messages FROM session_turns WHERE session = ? ORDER BY id`, name)
	return conversation, err
}

// AppendSession adds one turn's new messages to a conversation.
func (s *Store) AppendSession(ctx context.Context, name string, messages []chat.Message) error {
	turn, err := json.Marshal(messages)
	if err != nil {
		return err
	}
	return s.write(ctx, func(tx *txn) error {
		return tx.exec(`INSERT INTO session_turns (session, messages) VALUES (?, ?)`, name, string(turn))
	})
}
