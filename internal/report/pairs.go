package report

import (
	"bufio"
	"cmp"
	"context"
	"encoding/json"
	"fmt"
	"slices"

	"toolmend/internal/chat"
	"toolmend/internal/config"
	"toolmend/internal/dataset"
	"toolmend/internal/grade"
	"toolmend/internal/loop"
	"toolmend/internal/record"
)

// preference is one line of training data: the reply that failed, and the one
// that the model should have given at once.
type preference struct {
	Prompt   []chat.Message `json:"prompt"`
	Tools    []functionTool `json:"tools"`
	Rejected []chat.Message `json:"rejected"`
	Chosen   []chat.Message `json:"chosen"`
	Meta     preferenceMeta `json:"meta"`
}

type functionTool struct {
	Type     string    `json:"type"`
	Function chat.Tool `json:"function"`
}

type preferenceMeta struct {
	Run string `json:"run"`
	record.TrialKey
	Outcome loop.Outcome `json:"outcome"`
	// Recorded means that the rejected reply is a replay case's, and not this model's.
	Recorded bool     `json:"recorded"`
	Issues   []string `json:"issues"`
}

func writePairs(ctx context.Context, out *bufio.Writer, s runResults) error {
	if s.Run.Pruned {
		return fmt.Errorf("run %s was pruned, and pairs need its transcripts", s.Run.ID)
	}
	var c *dataset.Case
	// Repeats and policies often heal a case alike, and copies would skew training.
	var written map[string]bool
	for trial, err := range s.Store.Trials(ctx, s.Run.ID) {
		if err != nil {
			return err
		}
		if trial.Extra || trial.Grade != grade.Right || !healed(trial.Transcript.Outcome) {
			continue
		}
		if c == nil || c.Suite != trial.Suite || c.ID != trial.Case {
			if c, err = s.Store.Case(ctx, s.Run.ID, trial.Suite, trial.Case); err != nil {
				return err
			}
			written = map[string]bool{}
		}
		if !s.Kind.Covers(c.IsReplay()) {
			continue
		}
		for _, pair := range s.preferences(c, trial) {
			key, err := json.Marshal([]any{trial.Model, pair.Prompt, pair.Rejected, pair.Chosen})
			if err == nil && !written[string(key)] {
				written[string(key)] = true
				err = encodeJSON(out, "", pair)
			}
			if err != nil {
				return err
			}
		}
	}
	return nil
}

// healed leaves out repair, which changes how a call is written and not what it says.
func healed(outcome loop.Outcome) bool {
	return slices.Contains([]loop.Outcome{loop.Healed, loop.Escalated, loop.Revised, loop.Rescued}, outcome)
}

// preferences gives a pair for each healed step. Its prompt has the earlier steps
// as they ended, without their corrections.
func (s runResults) preferences(c *dataset.Case, trial record.Trial) (pairs []preference) {
	conversation, _ := c.Split()
	revealed := slices.ContainsFunc(s.Run.Policies, func(p config.Policy) bool { return p.Name == trial.Policy && p.Reveal })
	var tools []functionTool
	for _, tool := range c.Tools.Tools(revealed) {
		tools = append(tools, functionTool{"function", tool})
	}
	for i, step := range trial.Transcript.Steps {
		first := step.Attempts[0]
		rejected := assistantTurn(cmp.Or(first.Reply.Swallowed, first.Reply.Content), first.Reply.Calls)
		// Output that the server lost leaves nothing to learn from.
		if !healed(step.Outcome) || rejected.Content == "" && len(rejected.Calls) == 0 {
			continue
		}
		meta := preferenceMeta{s.Run.ID, trial.TrialKey, step.Outcome, first.Source == loop.FromRecording, []string{}}
		for _, call := range first.Calls {
			for _, issue := range call.Issues {
				meta.Issues = append(meta.Issues, issue.Message)
			}
		}
		pairs = append(pairs, preference{
			Prompt: slices.Concat(conversation, loop.Transcript{Steps: trial.Transcript.Steps[:i]}.Turns()),
			Tools:  tools, Rejected: []chat.Message{rejected}, Chosen: []chat.Message{assistantTurn("", step.Accepted)}, Meta: meta,
		})
	}
	return pairs
}

// assistantTurn numbers the calls afresh, so that no id tells the two sides apart.
func assistantTurn(content string, calls []chat.Call) chat.Message {
	calls = slices.Clone(calls)
	for i := range calls {
		calls[i].ID = fmt.Sprintf("call_%d", i+1)
	}
	return chat.Message{Role: chat.Assistant, Content: content, Calls: calls}
}
