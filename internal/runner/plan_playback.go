package runner

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"slices"
	"strings"

	"toolmend/internal/config"
	"toolmend/internal/record"
)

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
			p.notef("the agent %q is left out: `eval regrade` grades its transcripts", policy.Name)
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
	p.notef("cases and expectations: today's, from %s", strings.Join(p.Selection.Suites, ", "))
	return p.job, p.selectCases(casesOf(suites))
}
