package runner

import (
	"context"
	"slices"
	"time"

	"toolmend/internal/chat"
	"toolmend/internal/config"
	"toolmend/internal/dataset"
	"toolmend/internal/loop"
	"toolmend/internal/record"
	"toolmend/internal/runner/agent"
	"toolmend/internal/runner/execute"
)

// Subject is what a trial measures: something that turns a conversation into a
// transcript. Our loop around a model is one, and the user's own agent another.
type Subject interface {
	// Run takes a conversation that ends before the model's turn. If recorded is
	// not nil, it stands as the first attempt.
	Run(ctx context.Context, conversation []chat.Message, recorded *chat.Reply) loop.Transcript
}

// trialGroup is the trials of one case, model and repeat, which can share replies.
type trialGroup struct {
	job *Job
	// live is nil with a recording.
	live     map[string]chat.Model
	c        *dataset.Case
	model    chat.ModelConfig
	repeat   int
	policies []config.Policy
	// earlier are trials of the same case and model whose replies may be taken.
	earlier []record.Trial
	// withinBudget reports whether the case began within the time budget.
	withinBudget func() bool
}

// run runs the group's policies in turn. A trial that ctx cuts off is not reported.
func (g trialGroup) run(ctx context.Context, report func(record.Trial)) {
	g.earlier = slices.DeleteFunc(slices.Clone(g.earlier), func(t record.Trial) bool { return t.Repeat != g.repeat })
	conversation, recorded := g.c.Split()
	pool := &replyPool{turns: len(conversation)}
	if recording := g.job.Recording; recording != nil {
		pool.reworded = recording.Run.Wording != g.job.Run.Wording
	}
	for _, trial := range g.earlier {
		pool.addTrial(trial)
	}
	for _, policy := range g.policies {
		transcript := g.subject(policy, pool).Run(ctx, conversation, recorded)
		if transcript.Outcome == loop.Error && ctx.Err() != nil {
			return
		}
		trial := record.Trial{
			TrialKey:   record.TrialKey{Suite: g.c.Suite, Case: g.c.ID, Model: g.model.Name, Policy: policy.Name, Repeat: g.repeat},
			Extra:      g.repeat > g.job.Run.Repeat,
			FinishedAt: time.Now().UTC(),
			Transcript: transcript,
		}
		trial.GradeBy(g.c)
		report(trial)
	}
}

// subject is what the trials of a policy measure.
func (g trialGroup) subject(policy config.Policy, pool *replyPool) Subject {
	if policy.Agent != "" {
		return agent.Agent{Command: g.job.agents[policy.Name], Tools: g.c.Tools, Clock: g.clock(), Server: g.job.endpoints[g.model.Name]}
	}
	return g.loop(policy, pool)
}

// clock restores the suite's time, which a stored case does not hold.
func (g trialGroup) clock() chat.Clock {
	timed := *g.c
	timed.Now = g.job.Run.Clocks[g.c.Suite]
	return timed.Clock()
}

func (g trialGroup) loop(policy config.Policy, pool *replyPool) loop.Loop {
	run := &g.job.Run
	// Every model of the run is connected already, so building cannot fail.
	l, _ := loop.New(policy, g.model.Name, g.c.Tools, func(name string) (chat.ConfiguredModel, error) {
		model, _ := record.ModelNamed(append([]chat.ModelConfig{g.model}, run.Helpers...), name)
		model.Options.Seed = trialSeed(run.Seed, g.c, g.repeat)
		return chat.ConfiguredModel{ModelConfig: model, Model: &pooledModel{pool: pool, name: name, policy: policy.Name, live: g.live[name]}}, nil
	})
	l.Clock = g.clock()
	switch {
	case !g.c.RunThrough:
	case g.job.Recording != nil && run.ToolEndpoint != "":
		l.Executor = recordedToolsFor(policy.Name, g.earlier)
	case run.ToolEndpoint == record.LiveTools:
		l.Executor = execute.New(g.c, execute.Options{Server: g.job.servers[g.c.Suite]})
	default:
		l.Executor = execute.New(g.c, execute.Options{Endpoint: g.job.toolEndpoint})
	}
	return l
}
