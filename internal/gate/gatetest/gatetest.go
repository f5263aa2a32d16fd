// Package gatetest stores scripted runs for the tests of the gate and the reports.
// Their trials go through the real loop, grading and store.
package gatetest

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"strings"
	"testing"
	"time"

	"toolmend/internal/chat"
	"toolmend/internal/config"
	"toolmend/internal/contract"
	"toolmend/internal/dataset"
	"toolmend/internal/grade"
	"toolmend/internal/loop"
	"toolmend/internal/record"
	"toolmend/internal/store"
)

// Tools is the default tool set, and Suite the suite of every case.
const (
	Tools = `[{"name": "book", "parameters": {"type": "object", "required": ["minutes"],
		"properties": {"minutes": {"type": "integer"}, "court": {"type": "integer"}}}}]`
	Suite = "courts"
)

// A script is a model's replies, split by " | ". The last is given over and over.
// A reply is text, or a line for each call.
const (
	Right    = `book {"minutes": 30}`
	Wrong    = `book {"minutes": 45}`
	Stubborn = `book {"minutes": "half"}`
	Heals    = Stubborn + " | " + Right
	Silent   = "Sure."
	// Outage ends the trial in error, and Unrun leaves it out of the run.
	Outage = "(outage)"
	Unrun  = "(unrun)"
)

// The members that a case has beside its id and messages.
const (
	Expects  = `"expect": {"calls": [{"name": "book", "arguments": {"minutes": 30}}]}`
	Pinned   = Expects + `, "must_pass": true`
	Asks     = `"expect": {"ask": true}`
	Ungraded = `"note": "no expectation"`
)

// Case is one case of a Night.
type Case struct {
	ID, Members string
	// System and Prompt replace no system prompt and "Half an hour".
	System, Prompt string
	// Recorded makes a replay case, whose call has these arguments.
	Recorded string
}

// Cases makes n cases with the ids c00, c01 and so on.
func Cases(n int, members string) []Case {
	cases := make([]Case, n)
	for i := range cases {
		cases[i] = Case{ID: fmt.Sprintf("c%02d", i), Members: members}
	}
	return cases
}

// Models makes models that differ in name alone.
func Models(names ...string) (models []chat.ModelConfig) {
	for _, name := range names {
		models = append(models, chat.ModelConfig{ModelInfo: chat.ModelInfo{Name: name, Server: "ollama", ServerVersion: "0.24.0", Digest: "0123456789abcdef"}})
	}
	return models
}

// Policies looks presets up.
func Policies(names ...string) (policies []config.Policy) {
	for _, name := range names {
		policy, _ := config.Preset(name)
		policies = append(policies, policy)
	}
	return policies
}

// Night is a run to store. By default it has the model "small", the default policy and one repeat.
type Night struct {
	record.Run
	Tools string
	Cases []Case
	// Script is given the index of the case. Nil is always Right.
	Script func(i int, key record.TrialKey) string
	// Extra tries follow the repeats of each must_pass case.
	Extra int
	// OldRule grades as format 1 did.
	OldRule bool
}

// Store plays the night into a new store.
func (n Night) Store(t testing.TB) (*store.Store, record.StoredRun) {
	t.Helper()
	check := func(err error) {
		t.Helper()
		if err != nil {
			t.Fatal(err)
		}
	}
	st, err := store.OpenMemory()
	check(err)
	t.Cleanup(func() { check(st.Close()) })
	cases, err := n.cases()
	check(err)
	n.fillDefaults()
	check(st.CreateRun(t.Context(), n.Run, func(yield func(*dataset.Case, error) bool) {
		for _, c := range cases {
			if !yield(c, nil) {
				return
			}
		}
	}))
	var trials []record.Trial
	for i, c := range cases {
		trials = append(trials, n.play(t.Context(), i, c)...)
	}
	check(st.AddTrials(t.Context(), n.ID, trials))
	check(st.FinishRun(t.Context(), n.ID))
	run, err := st.FindRun(t.Context(), n.ID)
	check(err)
	return st, run
}

func (n *Night) fillDefaults() {
	n.ID, n.Repeat, n.Run.Cases = cmp.Or(n.ID, "tonight"), max(n.Repeat, 1), max(n.Run.Cases, len(n.Cases))
	if !n.OldRule {
		n.GradingRule = grade.Rule
	}
	n.StartedAt = time.Date(2026, 3, 2, 1, 0, 0, 0, time.UTC)
	if n.Models == nil {
		n.Models = Models("small")
	}
	if n.Policies == nil {
		n.Policies = Policies(config.DefaultPolicy)
	}
	if n.Script == nil {
		n.Script = func(int, record.TrialKey) string { return Right }
	}
}

func (n Night) cases() ([]*dataset.Case, error) {
	tools, err := new(contract.Cache).Parse([]byte(cmp.Or(n.Tools, Tools)))
	if err != nil {
		return nil, err
	}
	cases := make([]*dataset.Case, len(n.Cases))
	for i, c := range n.Cases {
		body := `{"id": "-", "messages": [{"role": "user", "content": "Half an hour"}], ` + c.Members + "}"
		if cases[i], err = dataset.FromBody(Suite, []byte(body), tools); err != nil {
			return nil, err
		}
		cases[i].ID, cases[i].Messages[0].Content = c.ID, cmp.Or(c.Prompt, "Half an hour")
		if c.System != "" {
			cases[i].Messages = append([]chat.Message{{Role: chat.System, Content: c.System}}, cases[i].Messages...)
		}
		if c.Recorded != "" {
			call := chat.Call{ID: "1", Name: "book", Arguments: c.Recorded}
			cases[i].Messages = append(cases[i].Messages, chat.Message{Role: chat.Assistant, Calls: []chat.Call{call}})
		}
	}
	return cases, nil
}

func (n Night) play(ctx context.Context, index int, c *dataset.Case) (trials []record.Trial) {
	for _, model := range n.Models {
		for _, policy := range n.Policies {
			for repeat := 1; repeat <= n.Repeat || c.MustPass && repeat <= n.Repeat+n.Extra; repeat++ {
				key := record.TrialKey{Suite: Suite, Case: c.ID, Model: model.Name, Policy: policy.Name, Repeat: repeat}
				script := n.Script(index, key)
				if script == Unrun {
					continue
				}
				replies := &scripted{strings.Split(script, " | ")}
				l := loop.Loop{
					Tools: c.Tools, Policy: policy,
					Model: chat.ConfiguredModel{ModelConfig: chat.ModelConfig{ModelInfo: chat.ModelInfo{Name: model.Name}}, Model: replies}, Stronger: chat.ConfiguredModel{ModelConfig: chat.ModelConfig{ModelInfo: chat.ModelInfo{Name: policy.EscalateTo}}, Model: replies},
				}
				conversation, recorded := c.Split()
				trial := record.Trial{TrialKey: key, Extra: repeat > n.Repeat, FinishedAt: n.StartedAt, Transcript: l.Run(ctx, conversation, recorded)}
				if trial.GradeBy(c); n.OldRule {
					result := grade.ExplainAs(0, c, trial.Transcript)
					trial.Grade, trial.Reason, trial.Misses, trial.Tally = result.Grade, result.Reason, result.Misses, grade.Tally(c, trial.Transcript, result)
				}
				trials = append(trials, trial)
			}
		}
	}
	return trials
}

type scripted struct{ replies []string }

func (s *scripted) Chat(context.Context, chat.Request) (chat.Reply, error) {
	next := s.replies[0]
	if len(s.replies) > 1 {
		s.replies = s.replies[1:]
	}
	if next == Outage {
		return chat.Reply{}, errors.New("the server is down")
	}
	reply := chat.Reply{Usage: chat.Usage{PromptTokens: 400, CompletionTokens: 20, LatencyMS: 750}}
	for line := range strings.SplitSeq(next, "\n") {
		if name, arguments, _ := strings.Cut(line, " "); strings.HasPrefix(arguments, "{") {
			reply.Calls = append(reply.Calls, chat.Call{Name: name, Arguments: arguments})
		} else {
			reply.Content += line
		}
	}
	return reply, nil
}
