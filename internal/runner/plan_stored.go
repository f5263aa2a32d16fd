package runner

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"slices"
	"strings"

	"toolmend/internal/chat"
	"toolmend/internal/config"
	"toolmend/internal/dataset"
	"toolmend/internal/record"
	"toolmend/internal/runner/execute"
	"toolmend/internal/store"
)

// Stored is a run that another builds on, and the store that holds it.
type Stored struct {
	Store *store.Store
	Run   record.StoredRun
}

// inherit takes from a stored run the settings that the request leaves open, and
// returns the names of the models and policies to run.
func (p *planner) inherit(from record.Run) (models, policies []string) {
	p.run.Repeat, p.run.Seed = cmp.Or(p.Repeat, from.Repeat), *cmp.Or(p.Seed, &from.Seed)
	p.run.ToolEndpoint = cmp.Or(p.run.ToolEndpoint, execute.WithoutSecrets(from.ToolEndpoint))
	for _, arm := range from.Arms() {
		models, policies = append(models, arm.Model), append(policies, arm.Policy)
	}
	return firstGiven(p.Models, models), firstGiven(p.Policies, policies)
}

// inheritEndpoint executes calls where the stored run did, unless the request names an endpoint.
func (p *planner) inheritEndpoint(from record.Run) error {
	if p.ToolEndpoint != "" || from.ToolEndpoint == "" {
		return nil
	}
	if strings.Contains(from.ToolEndpoint, execute.Hidden) {
		return fmt.Errorf("the key of the tool endpoint %s is not stored: give --tool-endpoint again", from.ToolEndpoint)
	}
	p.job.toolEndpoint = from.ToolEndpoint
	tell(p.Note, "calls are executed at %s, as in run %s", execute.WithoutSecrets(from.ToolEndpoint), from.ID)
	return nil
}

// inheritSelection takes the stored run's tags, ids and limit, unless the request has its own.
func (p *planner) inheritSelection(from record.Run) {
	if !p.Selection.Narrows() {
		from.Selection.Suites = p.run.Selection.Suites
		p.run.Selection = from.Selection
	}
}

// selectStored selects among cases that came from a stored run, and so have passed its selection already.
func (p *planner) selectStored(from record.Run, cases Cases) error {
	p.run.Clocks = from.Clocks
	err := p.selectCases(cases)
	p.inheritSelection(from)
	return err
}

var errAgentPlayback = errors.New("an agent cannot be replayed: `eval regrade` grades its stored transcripts")

// PlanPlayback plans a run that takes its replies from a recording: `eval run --replay`.
func PlanPlayback(ctx context.Context, request Request, recording Stored) (*Job, error) {
	p, from := newPlanner(request), recording.Run.Run
	models, policies := p.inherit(from)
	p.job.Models, p.job.Recording = nil, &recording
	p.run.PlaybackOf, p.run.RecordedAt = from.ID, cmp.Or(from.RecordedAt, from.StartedAt)
	p.run.Helpers, p.run.ExtraTries = from.Helpers, 0

	for _, name := range models {
		model, found := record.ModelNamed(from.Models, name)
		if !found {
			return nil, fmt.Errorf("run %s holds no replies of %q", from.ID, name)
		}
		p.Connection.Override.Apply(&model)
		p.run.Models = append(p.run.Models, model)
	}
	// The user's own definition of a policy outranks the recording's, which outranks the preset.
	recorded := slices.DeleteFunc(slices.Clone(from.Policies), func(policy config.Policy) bool {
		_, own := p.Config.Policies[policy.Name]
		return own
	})
	for _, policy := range from.Policies {
		if policy.Agent != "" && len(p.Policies) == 0 && len(policies) > 1 {
			policies = slices.DeleteFunc(policies, func(name string) bool { return name == policy.Name })
			tell(p.Note, "the agent %q is left out: `eval regrade` grades its transcripts", policy.Name)
		} else if policy.Agent != "" && slices.Contains(policies, policy.Name) {
			return nil, errAgentPlayback
		}
	}
	if err := p.addPolicies(policies, recorded); err != nil {
		return nil, err
	} else if p.Agent != "" || len(p.job.agents) > 0 {
		return nil, errAgentPlayback
	}
	for _, helper := range helperNames(p.run.Policies) {
		if _, found := record.ModelNamed(from.Helpers, helper); !found {
			return nil, fmt.Errorf("run %s holds no replies of %q, which a policy needs", from.ID, helper)
		}
	}

	if len(p.Selection.Suites) == 0 {
		cases, err := p.relabeled(ctx, recording)
		if err != nil {
			return nil, err
		}
		return p.job, p.selectStored(from, cases)
	}
	suites, err := p.openSuites(p.Selection.Suites)
	if err != nil {
		return nil, err
	}
	// Of the same suites, only the recorded selection has replies.
	if slices.Equal(p.run.Selection.Suites, from.Selection.Suites) {
		p.inheritSelection(from)
	}
	tell(p.Note, "cases and expectations: today's, from %s", strings.Join(p.Selection.Suites, ", "))
	return p.job, p.selectCases(casesOf(suites))
}

// PlanRerun plans a new run with the settings of a stored one, on its suites as
// they are today. suite, if set, keeps only the suite of that name.
func PlanRerun(ctx context.Context, request Request, stored Stored, suite string) (*Job, error) {
	p, from := newPlanner(request), stored.Run.Run
	models, policies := p.inherit(from)
	if err := p.addPolicies(p.withAgent(policies), from.Policies); err != nil {
		return nil, err
	}
	suites, gone, err := p.reopen(from)
	if err == nil {
		err = p.inheritEndpoint(from)
	}
	if err != nil {
		return nil, fmt.Errorf("cannot rerun run %s: %w", from.ID, err)
	}
	p.job.noteFiles(suites)
	p.run.Selection.Suites = from.Selection.Suites
	if i := slices.IndexFunc(suites, func(s *dataset.Suite) bool { return s.Name == suite }); i >= 0 {
		suites, gone, p.run.Selection.Suites = suites[i:i+1], nil, []string{suites[i].Path}
	} else if suite != "" && len(gone) == 0 {
		return nil, fmt.Errorf("run %s has no suite %q", from.ID, suite)
	}
	if len(gone) > 0 {
		tell(p.Note, "cases: those stored with the run, as %s is not there", gone[0])
		err = p.selectStored(from, filter(stored.Store.RunCases(ctx, from.ID), func(c *dataset.Case) bool { return suite == "" || c.Suite == suite }))
	} else {
		p.inheritSelection(from)
		err = p.selectCases(casesOf(suites))
	}
	if err != nil {
		return nil, err
	}
	return p.job, p.connectAll(ctx, models, slices.Concat(from.Models, from.Helpers))
}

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
		tell(p.Warn, "the run began under an older grading rule; `eval regrade` grades all its trials alike")
	}
	suites, gone, err := p.reopen(from)
	if err != nil {
		return err
	} else if len(gone) > 0 {
		return fmt.Errorf("there is no file, folder or bundled suite %q", gone[0])
	}
	p.job.noteFiles(suites)
	sample, err := Select(casesOf(suites), from.Selection, from.Seed)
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
