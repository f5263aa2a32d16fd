// Package storetest fills databases for tests and benchmarks. Its trials come
// from a scripted model, through the real loop, grader and write path. They are
// the same on every call, and say nothing about any real model.
package storetest

import (
	"cmp"
	"context"
	"fmt"
	"iter"
	"slices"
	"time"

	"toolmend/internal/chat"
	"toolmend/internal/config"
	"toolmend/internal/dataset"
	"toolmend/internal/grade"
	"toolmend/internal/loop"
	"toolmend/internal/record"
	"toolmend/internal/store"
)

// Size says how much to make: Runs × Models × Policies × Cases × Repeat trials.
// A zero stands for 1, or for 20 cases.
type Size struct {
	Runs, Models, Policies, Tools, Cases, Repeat int
}

// Year is a million trials: a run a night, of four models on twenty tools.
var Year = Size{Runs: 365, Models: 4, Policies: 2, Tools: 20, Cases: 343}

// Start is when the first run started. The others follow a day apart.
var Start = time.Date(2025, time.January, 1, 2, 0, 0, 0, time.UTC)

// Label is that of every run.
const Label = "nightly"

// Fill stores finished runs named night-001 and so on. Their models are
// scripted-a (the best), scripted-b and so on, and their policies begin with
// feedback and none. The digest of scripted-a changes every 30 nights.
func Fill(ctx context.Context, st *store.Store, size Size) error {
	cases, err := Cases(size)
	if err != nil {
		return err
	}
	for night := range max(size.Runs, 1) {
		if err := Save(ctx, st, NewRun(size, night), cases); err != nil {
			return err
		}
	}
	return nil
}

// Save stores one run, or one shard, with every trial of these cases.
func Save(ctx context.Context, st *store.Store, run record.Run, cases []*dataset.Case) error {
	if err := st.CreateRun(ctx, run, Stream(cases)); err != nil {
		return err
	}
	for some := range slices.Chunk(cases, max(1, 256/(len(run.Models)*len(run.Policies)*run.Repeat))) {
		if err := st.AddTrials(ctx, run.ID, Trials(run, some)); err != nil {
			return err
		}
	}
	return st.FinishRun(ctx, run.ID)
}

// Stream yields cases as CreateRun takes them.
func Stream(cases []*dataset.Case) iter.Seq2[*dataset.Case, error] {
	return func(yield func(*dataset.Case, error) bool) {
		for _, c := range cases {
			if !yield(c, nil) {
				return
			}
		}
	}
}

// NewRun describes the run of one night, counted from 0.
func NewRun(size Size, night int) record.Run {
	run := record.Run{
		ID: fmt.Sprintf("night-%03d", night+1), Label: Label, StartedAt: Start.AddDate(0, 0, night),
		Version: "test", GradingRule: grade.Rule, Repeat: max(size.Repeat, 1), Seed: night + 1,
		Cases: size.cases(), CasesHash: fmt.Sprint("cases-", size.cases()), ToolsHash: fmt.Sprint("tools-", size.Tools),
	}
	for i := range max(size.Models, 1) {
		info := chat.ModelInfo{Name: fmt.Sprintf("scripted-%c", 'a'+i), Server: "scripted", ServerVersion: "1", Digest: fmt.Sprint("digest-", i)}
		if i == 0 {
			info.Digest += fmt.Sprint("-", night/30)
		}
		run.Models = append(run.Models, chat.ModelConfig{ModelInfo: info, Options: chat.Options{Temperature: 0.7, MaxTokens: 1024}})
	}
	names := []string{"feedback", "none", "repair", "resample"}
	for _, name := range names[:min(max(size.Policies, 1), len(names))] {
		policy, _ := config.Preset(name)
		run.Policies = append(run.Policies, policy)
	}
	return run
}

func (s Size) cases() int { return cmp.Or(s.Cases, 20) }

// Trials plays every model, policy and repeat of a run on these cases.
func Trials(run record.Run, cases []*dataset.Case) []record.Trial {
	var trials []record.Trial
	for _, c := range cases {
		for _, model := range run.Models {
			for _, policy := range run.Policies {
				for repeat := range run.Repeat {
					trials = append(trials, Trial(run, c, record.TrialKey{Model: model.Name, Policy: policy.Name, Repeat: repeat + 1}))
				}
			}
		}
	}
	return trials
}

// Trial plays the model, policy and repeat that key names. A repeat beyond the
// run's makes an extra try.
func Trial(run record.Run, c *dataset.Case, key record.TrialKey) record.Trial {
	key.Suite, key.Case = c.Suite, c.ID
	rank := slices.IndexFunc(run.Models, func(model chat.ModelConfig) bool { return model.Name == key.Model })
	policy, _ := config.Preset(key.Policy)
	model := newScript(c, rank, fmt.Sprint(run.Seed, key.Case, key.Model, key.Repeat))
	conversation, first := c.Split()
	configured := chat.ConfiguredModel{ModelConfig: chat.ModelConfig{ModelInfo: chat.ModelInfo{Name: key.Model, StripsSchemas: true}, Options: run.Models[rank].Options}, Model: model}
	transcript := loop.Loop{Tools: c.Tools, Policy: policy, Model: configured}.Run(context.Background(), conversation, first)

	trial := record.Trial{TrialKey: key, Extra: key.Repeat > run.Repeat, FinishedAt: run.StartedAt.Add(time.Minute), Transcript: transcript}
	trial.GradeBy(c)
	return trial
}
