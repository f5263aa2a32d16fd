package tune

import (
	"cmp"
	"context"
	"encoding/json"
	"fmt"
	"slices"
	"strings"

	"toolmend/internal/chat"
	"toolmend/internal/contract"
	"toolmend/internal/jsonval"
	"toolmend/internal/record"
	"toolmend/internal/runner/tune/propose"
)

const (
	maxMissesShown, maxSuggestions, maxSuggestionLength = 20, 6, 1000

	proposerInstruction = `A small model uses the tools below, and got the cases below wrong. Suggest up to 6 edits that would make it right on cases like these.
An edit is a whole new description for a field or a tool (leave "field" empty), or one more line for the system prompt (leave "tool" and "field" empty).
Be brief and general: do not repeat the cases' values. Reply with JSON only: {"edits": [{"tool": "...", "field": "...", "text": "..."}]}`
	proposerFormat = `{"type": "object", "required": ["edits"], "properties": {"edits": {"type": "array", "items": {"type": "object",
		"required": ["tool", "field", "text"], "properties": {"tool": {"type": "string"}, "field": {"type": "string"}, "text": {"type": "string"}}}}}}`
)

// suggestion is one edit as the proposer writes it.
type suggestion struct {
	Tool  string `json:"tool"`
	Field string `json:"field"`
	Text  string `json:"text"`
}

// suggestions asks the proposer, if there is one, about the misses of the search cases.
func (r *race) suggestions(ctx context.Context, trials []propose.Trial) (candidates []propose.Candidate, _ error) {
	missed := slices.DeleteFunc(slices.Clone(trials), func(trial propose.Trial) bool { return len(trial.Misses) == 0 })
	if r.proposer == nil || len(missed) == 0 {
		return nil, nil
	}
	tools := propose.Tools(missed)
	options := r.proposer.Options
	options.Seed = r.Seed
	reply, err := r.proposer.Chat(ctx, chat.Request{Options: options, Format: json.RawMessage(proposerFormat), Messages: []chat.Message{
		{Role: chat.System, Content: proposerInstruction}, {Role: chat.User, Content: briefing(tools, missed[:min(len(missed), maxMissesShown)])},
	}})
	if stop := cmp.Or(ctx.Err(), r.replies.failure); stop != nil {
		return nil, stop
	}
	var answer struct {
		Edits []suggestion `json:"edits"`
	}
	// A server that ignores the format may leave a code fence around the JSON.
	text := reply.Content[max(0, strings.Index(reply.Content, "{")):]
	if err = cmp.Or(err, json.NewDecoder(strings.NewReader(text)).Decode(&answer)); err != nil {
		r.tell("%s gave no suggestion: %v", r.Proposer, err)
	}
	for _, s := range answer.Edits[:min(len(answer.Edits), maxSuggestions)] {
		if candidate, ok := s.candidate(tools, missed); ok {
			candidate.Why += " (suggested by " + r.Proposer + ")"
			candidates = append(candidates, candidate)
		}
	}
	return candidates, nil
}

func briefing(tools []*contract.Tool, missed []propose.Trial) string {
	var text strings.Builder
	for _, tool := range tools {
		fmt.Fprintf(&text, "Tool: %s\n", jsonval.Encode(tool.Tool))
	}
	for i, trial := range missed {
		conversation, _ := trial.Case.Split()
		fmt.Fprintf(&text, "\nCase %d\n", i+1)
		for _, message := range conversation {
			if message.Content != "" && (message.Role != chat.System || i == 0) {
				fmt.Fprintf(&text, "%s: %.1000s\n", message.Role, message.Content)
			}
		}
		fmt.Fprintf(&text, "Wrong: %s\n", trial.Reason)
	}
	return text.String()
}

// candidate is false for a suggestion about something that is not there, or that has no miss.
func (s suggestion) candidate(tools []*contract.Tool, missed []propose.Trial) (propose.Candidate, bool) {
	edit := record.Edit{Kind: record.EditSystemPrompt, After: strings.Join(strings.Fields(s.Text), " ")}
	if s.Tool != "" {
		i := slices.IndexFunc(tools, func(tool *contract.Tool) bool { return tool.Name == s.Tool })
		if i < 0 || tools[i].Schema().Field(s.Field) == nil {
			return propose.Candidate{}, false
		}
		edit.Kind, edit.Tool, edit.Field, edit.Before = record.EditDescription, s.Tool, s.Field, propose.Description(tools[i], s.Field)
	}
	var misses []record.CaseMiss
	for _, trial := range missed {
		for _, miss := range trial.Misses {
			if s.Tool == "" || miss.Tool == s.Tool && miss.Covers(s.Field) {
				misses = append(misses, record.CaseMiss{Case: trial.Case.ID, Miss: miss})
			}
		}
	}
	if len(misses) == 0 || edit.After == "" || edit.After == edit.Before || len(edit.After) > len(edit.Before)+maxSuggestionLength {
		return propose.Candidate{}, false
	}
	return propose.Candidate{Edit: propose.Because(edit, misses)}, true
}
