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
	"toolmend/internal/runner/execute"
)

// group is the trials of one case, model and repeat, which can share replies.
type group struct {
	run *record.Run
	// live is nil in a replay.
	live     map[string]chat.Model
	c        *dataset.Case
	model    chat.ModelConfig
	repeat   int
	policies []config.Policy
	// earlier are trials of the same case and model whose replies may be taken.
	earlier []record.Trial
	// begun reports whether the case began within the time budget.
	begun func() bool
}

// play runs the group's policies in turn. A trial that ctx cuts off is not reported.
func (g group) play(ctx context.Context, report func(record.Trial)) {
	g.earlier = slices.DeleteFunc(slices.Clone(g.earlier), func(t record.Trial) bool { return t.Repeat != g.repeat })
	pool := &replyPool{}
	for _, trial := range g.earlier {
		pool.learn(trial)
	}
	for _, policy := range g.policies {
		conversation, recorded := g.c.Split()
		transcript := g.loop(policy, pool).Run(ctx, conversation, recorded)
		if transcript.Outcome == loop.Error && ctx.Err() != nil {
			return
		}
		trial := record.Trial{
			TrialKey:   record.TrialKey{Suite: g.c.Suite, Case: g.c.ID, Model: g.model.Name, Policy: policy.Name, Repeat: g.repeat},
			Extra:      g.repeat > g.run.Repeat,
			FinishedAt: time.Now().UTC(),
			Transcript: transcript,
		}
		trial.GradeBy(g.c)
		report(trial)
	}
}

func (g group) loop(policy config.Policy, pool *replyPool) loop.Loop {
	// Every model of the run is connected already, so building cannot fail.
	l, _ := loop.New(policy, g.model.Name, g.c.Tools, func(name string) (chat.ConfiguredModel, error) {
		model := g.model
		if i := slices.IndexFunc(g.run.Helpers, func(m chat.ModelConfig) bool { return m.Name == name }); i >= 0 && name != model.Name {
			model = g.run.Helpers[i]
		}
		model.Options.Seed = trialSeed(g.run.Seed, g.c, g.repeat)
		return chat.ConfiguredModel{ModelConfig: model, Model: &pooledModel{pool: pool, name: name, policy: policy.Name, live: g.live[name]}}, nil
	})
	timed := *g.c
	timed.Now = g.run.Clocks[g.c.Suite]
	l.Clock = timed.Clock()
	switch {
	case !g.c.RunThrough:
	case g.live == nil && g.run.ToolEndpoint != "":
		l.Executor = recordedToolsFor(policy.Name, g.earlier)
	default:
		l.Executor = execute.New(g.c, execute.Options{Endpoint: g.run.ToolEndpoint})
	}
	return l
}
