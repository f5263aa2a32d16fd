package main

import (
	"cmp"
	"context"
	"fmt"
	"os"
	"path/filepath"
	"slices"
	"time"

	"github.com/google/uuid"
	"github.com/spf13/cobra"

	"toolmend/internal/backend"
	"toolmend/internal/chat"
	"toolmend/internal/config"
	"toolmend/internal/contract/lint"
	"toolmend/internal/dataset"
	"toolmend/internal/gate"
	"toolmend/internal/grade"
	"toolmend/internal/loop"
	"toolmend/internal/program"
	"toolmend/internal/record"
	"toolmend/internal/runner"
	"toolmend/internal/store"
)

// planner turns flags and configuration into a job, before any trial.
type planner struct {
	*runFlags
	cmd    *cobra.Command
	config config.File
	via    backend.Connection
	job    *runner.Job
	// base is nil without a baseline.
	base *gate.Side
}

// planNew settles a new run, and returns the cases of its shard.
func (p *planner) planNew(ctx context.Context) (runner.Cases, error) {
	run := &p.job.Run
	*run = record.Run{
		ID: cmp.Or(p.runID, uuid.Must(uuid.NewV7()).String()), Label: p.label, StartedAt: time.Now().UTC(),
		Version: program.Version(), Wording: loop.WordingHash(), GradingRule: grade.Rule,
		Repeat: p.repeat, Seed: p.seed, Selection: p.selection, ToolEndpoint: p.endpoint,
	}
	shard, shardCount, err := parseShard(p.shard)
	if err != nil {
		return nil, err
	}
	if shardCount > 0 {
		run.ShardCount, run.Shards = shardCount, []int{shard}
	}

	var source runner.Cases
	if p.replay != "" {
		source, err = p.planReplay(ctx)
	} else {
		source, err = p.planLive()
	}
	if err != nil {
		return nil, err
	}
	sample, err := runner.Select(source, run.Selection, run.Seed)
	if err != nil {
		return nil, err
	}
	run.Cases, run.CasesHash, run.ToolsHash = sample.Count, sample.CasesHash, sample.ToolsHash
	if run.Clocks == nil {
		run.Clocks = sample.Clocks
	}
	run.Selection.Suites = absolute(run.Selection.Suites)
	if p.replay == "" {
		err = p.connectAll(ctx)
	}
	return p.warnOfUnreachable(sample.Shard(shard, shardCount)), err
}

// warnOfUnreachable names the first case whose expectation no valid call can
// meet, since it would grade every model wrong. Lint covers what lies past the
// first cases of a huge suite.
func (p *planner) warnOfUnreachable(cases runner.Cases) runner.Cases {
	return func(yield func(*dataset.Case, error) bool) {
		unchecked := 1000
		for c, err := range cases {
			if err == nil && unchecked > 0 && c.Expectation() != nil {
				unchecked--
				if findings := lint.OpenAI.Expectation(c); len(findings) > 0 {
					warn(p.cmd, "%s/%s can never be right: %s; `eval lint` lists every such case", c.Suite, c.ID, findings[0].Message)
					unchecked = 0
				}
			}
			if !yield(c, err) {
				return
			}
		}
	}
}

// absolute lets a run be resumed from another folder. Bundled names stay as they are.
func absolute(suites []string) []string {
	suites = slices.Clone(suites)
	for i, suite := range suites {
		if _, err := os.Stat(suite); err == nil {
			path, _ := filepath.Abs(suite)
			suites[i] = cmp.Or(path, suite)
		}
	}
	return suites
}

// firstGiven is the first list that is not empty, without repeats.
func firstGiven(lists ...[]string) []string {
	var distinct []string
	for _, list := range lists {
		for _, item := range list {
			if !slices.Contains(distinct, item) {
				distinct = append(distinct, item)
			}
		}
		if distinct != nil {
			break
		}
	}
	return distinct
}

func (p *planner) planLive() (runner.Cases, error) {
	run := &p.job.Run
	if p.models = firstGiven(p.models, p.config.Defaults.Models); p.models == nil || slices.Contains(p.models, "") {
		return nil, errNoModelNamed
	}
	for _, name := range firstGiven(p.policies, p.config.Defaults.Policies, []string{config.DefaultPolicy}) {
		policy, err := p.config.Policy(name)
		if err != nil {
			return nil, err
		}
		run.Policies = append(run.Policies, policy)
	}
	run.Selection.Suites = firstGiven(run.Selection.Suites, p.config.Defaults.Suites)
	return runner.OpenSuites(run.Selection.Suites)
}

// connectAll checks every model and helper.
func (p *planner) connectAll(ctx context.Context) (err error) {
	run := &p.job.Run
	var helpers []string
	for _, policy := range run.Policies {
		helpers = append(helpers, policy.EscalateTo, policy.StandIn)
	}
	helpers = firstGiven(slices.DeleteFunc(helpers, func(name string) bool { return name == "" }))
	if run.Models, err = p.connect(ctx, p.models); err != nil {
		return err
	}
	run.Helpers, err = p.connect(ctx, helpers)
	return err
}

func (p *planner) connect(ctx context.Context, names []string) ([]chat.ModelConfig, error) {
	if p.job.Models == nil {
		p.job.Models = map[string]chat.Model{}
	}
	var models []chat.ModelConfig
	for _, name := range names {
		model, err := backend.Connect(ctx, p.config, name, p.via)
		if err != nil {
			return nil, err
		}
		p.job.Models[name], models = model.Model, append(models, model.ModelConfig)
	}
	return models, nil
}

// planReplay takes from the recording whatever the flags do not say.
func (p *planner) planReplay(ctx context.Context) (runner.Cases, error) {
	recordings, recorded, err := openRef(ctx, *p.database, p.replay)
	if err != nil {
		return nil, err
	}
	p.job.Recording = &runner.Recording{Store: recordings, RunID: recorded.ID}
	run := &p.job.Run
	run.ReplayOf, run.RecordedAt = recorded.ID, cmp.Or(recorded.RecordedAt, recorded.StartedAt)
	run.Helpers, run.ToolEndpoint = recorded.Helpers, recorded.ToolEndpoint
	if !p.cmd.Flags().Changed("repeat") {
		run.Repeat = recorded.Repeat
	}
	if !p.cmd.Flags().Changed("seed") {
		run.Seed = recorded.Seed
	}
	if run.Models, err = p.recordedModels(recorded.Run); err != nil {
		return nil, err
	}
	if run.Policies, err = p.recordedPolicies(recorded.Run); err != nil {
		return nil, err
	}
	if len(run.Selection.Suites) > 0 {
		// Of the same suites, only the recorded selection has replies.
		unfiltered := len(run.Selection.Tags)+len(run.Selection.IDs)+run.Selection.Limit == 0
		if unfiltered && slices.Equal(absolute(run.Selection.Suites), recorded.Selection.Suites) {
			run.Selection = recorded.Selection
		}
		return runner.OpenSuites(run.Selection.Suites)
	}
	run.Selection.Suites, run.Clocks = recorded.Selection.Suites, recorded.Clocks
	return recordings.RunCases(ctx, recorded.ID), nil
}

func (p *planner) recordedModels(recorded record.Run) ([]chat.ModelConfig, error) {
	var names []string
	for _, model := range recorded.Models {
		names = append(names, model.Name)
	}
	var models []chat.ModelConfig
	for _, name := range firstGiven(p.models, names) {
		i := slices.Index(names, name)
		if i < 0 {
			return nil, fmt.Errorf("%s holds no replies of %q, only of %q", p.replay, name, names)
		}
		model := recorded.Models[i]
		p.via.Override.Apply(&model)
		models = append(models, model)
	}
	return models, nil
}

// recordedPolicies prefers the user's own definition of a name, then the
// recording's, then the preset.
func (p *planner) recordedPolicies(recorded record.Run) ([]config.Policy, error) {
	var names []string
	for _, policy := range recorded.Policies {
		names = append(names, policy.Name)
	}
	var policies []config.Policy
	for _, name := range firstGiven(p.policies, names) {
		policy, err := p.config.Policy(name)
		if _, own := p.config.Policies[name]; !own && slices.Contains(names, name) {
			policy, err = recorded.Policies[slices.Index(names, name)], nil
		}
		if err != nil {
			return nil, err
		}
		for _, helper := range []string{policy.EscalateTo, policy.StandIn} {
			if helper != "" && !slices.ContainsFunc(recorded.Helpers, func(m chat.ModelConfig) bool { return m.Name == helper }) {
				return nil, fmt.Errorf("%s holds no replies of %q, which policy %q needs", p.replay, helper, name)
			}
		}
		policies = append(policies, policy)
	}
	return policies, nil
}

// planResume refuses to mix trials of other cases or another model into a run.
func (p *planner) planResume(ctx context.Context, stored store.Run) error {
	if stored.ReplayOf != "" {
		return fmt.Errorf("run %s is a replay: run it again with --replay", stored.ID)
	}
	p.job.Run, p.job.Resume = stored.Run, true
	source, err := runner.OpenSuites(stored.Selection.Suites)
	if err != nil {
		return fmt.Errorf("cannot resume run %s: %w", stored.ID, err)
	}
	sample, err := runner.Select(source, stored.Selection, stored.Seed)
	switch {
	case err != nil:
		return fmt.Errorf("cannot resume run %s: %w", stored.ID, err)
	case sample.CasesHash != stored.CasesHash:
		return fmt.Errorf("cannot resume run %s: its cases have changed since it began", stored.ID)
	case sample.ToolsHash != stored.ToolsHash:
		return fmt.Errorf("cannot resume run %s: the tools of its cases have changed since it began", stored.ID)
	}
	for _, then := range slices.Concat(stored.Models, stored.Helpers) {
		now, err := p.connect(ctx, []string{then.Name})
		if err != nil {
			return err
		}
		if now[0].ModelInfo != then.ModelInfo {
			return fmt.Errorf("cannot resume run %s: the model %s has changed, from %s to %s",
				stored.ID, then.Name, describeModel(then), describeModel(now[0]))
		}
	}
	return nil
}

func describeModel(model chat.ModelConfig) string {
	return fmt.Sprintf("digest %.12s, template %.8s, on %s %s", model.Digest, model.TemplateHash, model.Server, model.ServerVersion)
}
