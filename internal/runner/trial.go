package runner

import (
	"context"
	"slices"
	"time"

	"toolmend/internal/chat"
	"toolmend/internal/dataset"
	"toolmend/internal/grade"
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
	model    record.Model
	repeat   int
	policies []loop.Policy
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
		trial.Grade, trial.Reason = grade.Trial(g.c, transcript)
		trial.Tally = grade.Tally(g.c, transcript, trial.Grade)
		report(trial)
	}
}

func (g group) loop(policy loop.Policy, pool *replyPool) loop.Loop {
	speaker := func(model record.Model) loop.Speaker {
		options := model.Options
		options.Seed = trialSeed(g.run.Seed, g.c, g.repeat)
		pooled := &pooledModel{pool: pool, name: model.Name, policy: policy.Name, live: g.live[model.Name]}
		return loop.Speaker{Name: model.Name, Model: pooled, Options: options, StripsSchemas: model.StripsSchemas}
	}
	l := loop.Loop{Tools: g.c.Tools, Policy: policy.WithRetryCap(g.model.Retries), Model: speaker(g.model)}
	for _, helper := range g.run.Helpers {
		if helper.Name == policy.EscalateTo {
			l.Stronger = speaker(helper)
		}
		if helper.Name == policy.StandIn {
			l.StandIn = speaker(helper)
		}
	}
	switch {
	case !g.c.RunThrough:
	case g.live == nil && g.run.ToolEndpoint != "":
		l.Executor = recordedToolsFor(policy.Name, g.earlier)
	default:
		l.Executor = execute.New(g.c, execute.Options{Endpoint: g.run.ToolEndpoint})
	}
	return l
}

// Replay runs one recorded trial through the loop again, on its recorded replies.
func Replay(ctx context.Context, run record.Run, c *dataset.Case, recorded record.Trial) record.Trial {
	g := group{run: &run, c: c, repeat: recorded.Repeat, earlier: []record.Trial{recorded}}
	g.model = run.Models[slices.IndexFunc(run.Models, func(m record.Model) bool { return m.Name == recorded.Model })]
	g.policies = slices.DeleteFunc(slices.Clone(run.Policies), func(p loop.Policy) bool { return p.Name != recorded.Policy })
	var replayed record.Trial
	g.play(ctx, func(trial record.Trial) { replayed = trial })
	return replayed
}
