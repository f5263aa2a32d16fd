package runner

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"slices"

	"toolmend/internal/chat"
	"toolmend/internal/record"
	"toolmend/internal/runner/execute"
)

// PlanResume claims a stored run, to do its missing and error trials. It refuses
// to mix trials of other cases, models or wording into it.
func PlanResume(ctx context.Context, request Request, stored Stored) (*Job, error) {
	p := newPlanner(request)
	if err := p.resume(ctx, stored.Run.Run); err != nil {
		return nil, fmt.Errorf("cannot resume run %s: %w", stored.Run.ID, err)
	}
	p.job.Store, p.job.Resume = stored.Store, true
	return p.job, stored.Store.Claim(ctx, stored.Run.ID)
}

func (p *planner) resume(ctx context.Context, from record.Run) error {
	switch {
	case from.PlaybackOf != "":
		return errors.New("it is a replay; run it again with --replay")
	case from.RegradeOf != "":
		return fmt.Errorf("it is a regrade; resume run %s, and regrade that", from.RegradeOf)
	case p.ToolEndpoint == record.LiveTools && from.ToolEndpoint != record.LiveTools:
		return errors.New("it did not begin under --live-tools")
	case from.Wording != "" && from.Wording != p.run.Wording:
		return fmt.Errorf("the loop's wording has changed since it began; use toolmend %s, or --rerun", from.Version)
	case p.ToolEndpoint != "" && p.run.ToolEndpoint != execute.WithoutSecrets(from.ToolEndpoint):
		return errors.New("it began with another --tool-endpoint, or with none")
	case from.GradingRule != p.run.GradingRule:
		p.warnf("the run began under an older grading rule; `eval regrade` grades all its trials alike")
	}
	suites, gone, err := p.reopenSuites(from)
	if err != nil {
		return err
	} else if len(gone) > 0 {
		return fmt.Errorf("there is no file, folder or bundled suite %q", gone[0])
	}
	p.job.addFiles(suites)
	sample, err := selectSample(casesOf(suites), from.Selection, from.Seed)
	switch {
	case err != nil:
		return err
	case sample.CasesHash != from.CasesHash:
		return errors.New("its cases have changed since it began")
	case sample.ToolsHash != from.ToolsHash:
		return errors.New("the tools of its cases have changed since it began")
	}
	if err := cmp.Or(p.resumeAgents(from.Policies), p.inheritEndpoint(from)); err != nil {
		return err
	}
	*p.run = from
	p.run.Clocks, p.run.ExtraTries = sample.Clocks, extraTries
	for _, then := range slices.Concat(from.Models, from.Helpers) {
		now, err := p.connect(ctx, []string{then.Name}, nil)
		if err != nil {
			return err
		}
		if !now[0].SameModel(then.ModelInfo) {
			return fmt.Errorf("the model %s has changed, from %s to %s", then.Name, describeModel(then), describeModel(now[0]))
		}
	}
	return nil
}

func describeModel(model chat.ModelConfig) string {
	return fmt.Sprintf("digest %.12s, template %.8s, on %s %s", model.Digest, model.TemplateHash, model.Server, model.ServerVersion)
}
