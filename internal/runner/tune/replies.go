package tune

import (
	"bytes"
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"os"
	"time"

	"toolmend/internal/backend"
	"toolmend/internal/chat"
	"toolmend/internal/jsonval"
)

const replyLogName = ".tune-replies"

// replyLog keeps every reply in a file, with the time that it took. The search
// is a function of those alone, so starting again resumes it: the same requests
// are answered from the file, and the same time is charged. It serves one goroutine.
type replyLog struct {
	file  *os.File
	known map[string]loggedReply
	// used has the requests of this start, and spent is the time that they took.
	used  map[string]bool
	spent time.Duration
	// failure is an outage or a failed write, which ends tuning.
	failure error
}

type loggedReply struct {
	Request string        `json:"request"`
	Took    time.Duration `json:"took_ns"`
	Reply   chat.Reply    `json:"reply"`
}

func openReplyLog(path string) (*replyLog, error) {
	file, err := os.OpenFile(path, os.O_RDWR|os.O_CREATE|os.O_APPEND, 0o666)
	if err != nil {
		return nil, err
	}
	data, err := io.ReadAll(file)
	if err != nil {
		return nil, errors.Join(err, file.Close())
	}
	log := &replyLog{file: file, known: map[string]loggedReply{}, used: map[string]bool{}}
	for line := range bytes.Lines(data) {
		// A line that a kill cut short is asked again.
		var logged loggedReply
		if json.Unmarshal(line, &logged) == nil {
			log.known[logged.Request] = logged
		}
	}
	return log, nil
}

func (l *replyLog) close() { _ = l.file.Close() }

func (l *replyLog) wrap(info chat.ModelInfo, live chat.Model) chat.Model {
	if _, isWrapped := live.(loggedModel); isWrapped {
		return live
	}
	return loggedModel{l, info, live}
}

type loggedModel struct {
	*replyLog
	info chat.ModelInfo
	live chat.Model
}

func (m loggedModel) Chat(ctx context.Context, request chat.Request) (chat.Reply, error) {
	key := jsonval.Hash([]byte(jsonval.Encode([]any{m.info, request})))
	logged, known := m.known[key]
	if !known {
		start := time.Now()
		reply, err := m.live.Chat(ctx, request)
		logged = loggedReply{Request: key, Took: time.Since(start), Reply: reply}
		if errors.Is(err, backend.ErrNoServer) {
			m.failure = err
		}
		if err != nil {
			m.spent += logged.Took
			return reply, err
		}
		m.known[key] = logged
		if _, err := fmt.Fprint(m.file, "\n", jsonval.Encode(logged)); err != nil {
			m.failure = err
		}
	}
	if !m.used[key] {
		m.used[key], m.spent = true, m.spent+logged.Took
	}
	return logged.Reply, nil
}
