//go:build unix

package main

import (
	"bytes"
	"database/sql"
	"encoding/json"
	"fmt"
	"net/http"
	"os"
	"path/filepath"
	"strconv"
	"sync"

	"toolmend/internal/jsonval"

	"github.com/kaptinlin/jsonschema"
	"github.com/ollama/ollama/api"
	"golang.org/x/sync/errgroup"
	_ "modernc.org/sqlite"
)

const bareCommand = "bare-loop"

// bare is the floor: post, validate, retry, and one insert a conversation.
type bare struct {
	client *http.Client
	tools  api.Tools
	db     *sql.DB
	// The validator is not safe for concurrent use.
	validating sync.Mutex
	schema     *jsonschema.Schema
}

func bareLoop(countText, scratch string) error {
	count, err := strconv.Atoi(countText)
	if err != nil {
		return err
	}
	tools, err := os.ReadFile(toolsFile)
	if err != nil {
		return err
	}
	b := &bare{client: &http.Client{Transport: &http.Transport{MaxIdleConnsPerHost: concurrency}}}
	if err := json.Unmarshal(tools, &b.tools); err != nil {
		return err
	}
	if b.schema, err = jsonschema.NewCompiler().SetAssertFormat(true).Compile(jsonval.Raw(tools).Get("0", "function", "parameters")); err != nil {
		return err
	}
	if b.db, err = sql.Open("sqlite", filepath.Join(scratch, "bare.db")+"?_pragma=journal_mode(wal)&_pragma=synchronous(normal)"); err != nil {
		return err
	}
	defer b.db.Close()
	b.db.SetMaxOpenConns(1)
	if _, err := b.db.Exec(`CREATE TABLE conversations (messages TEXT)`); err != nil {
		return err
	}
	var group errgroup.Group
	group.SetLimit(concurrency)
	for i := range count {
		group.Go(func() error { return b.converse(fmt.Sprintf(prompt, i)) })
	}
	return group.Wait()
}

func (b *bare) converse(text string) error {
	messages := []api.Message{{Role: "user", Content: text}}
	for range 4 {
		reply, err := b.chat(messages)
		if err != nil {
			return err
		}
		messages = append(messages, reply)
		b.validating.Lock()
		result := b.schema.ValidateJSON([]byte(reply.ToolCalls[0].Function.Arguments.String()))
		b.validating.Unlock()
		if result.IsValid() {
			break
		}
		messages = append(messages, api.Message{Role: "tool", Content: fmt.Sprint(result.DetailedErrors())})
	}
	transcript, err := json.Marshal(messages)
	if err == nil {
		_, err = b.db.Exec(`INSERT INTO conversations VALUES (?)`, string(transcript))
	}
	return err
}

func (b *bare) chat(messages []api.Message) (api.Message, error) {
	body, err := json.Marshal(api.ChatRequest{Model: "instant", Messages: messages, Tools: b.tools, Stream: new(false)})
	if err != nil {
		return api.Message{}, err
	}
	response, err := b.client.Post(os.Getenv("OLLAMA_HOST")+"/api/chat", "application/json", bytes.NewReader(body))
	if err != nil {
		return api.Message{}, err
	}
	defer response.Body.Close()
	var reply api.ChatResponse
	err = json.NewDecoder(response.Body).Decode(&reply)
	return reply.Message, err
}
