package runner

import (
	"context"
	"fmt"
	"slices"

	"toolmend/internal/dataset"
)

// PlanRerun plans a new run with the settings of a stored one, on its suites as
// they are today. suite, if set, keeps only the suite of that name.
func PlanRerun(ctx context.Context, request Request, stored Stored, suite string) (*Job, error) {
	p, from := newPlanner(request), stored.Run.Run
	models, policies := p.inherit(from)
	if err := p.addPolicies(p.withAgent(policies), from.Policies); err != nil {
		return nil, err
	}
	suites, gone, err := p.reopenSuites(from)
	if err == nil {
		err = p.inheritEndpoint(from)
	}
	if err != nil {
		return nil, fmt.Errorf("cannot rerun run %s: %w", from.ID, err)
	}
	p.job.addFiles(suites)
	p.run.Selection.Suites = from.Selection.Suites
	if i := slices.IndexFunc(suites, func(s *dataset.Suite) bool { return s.Name == suite }); i >= 0 {
		suites, gone, p.run.Selection.Suites = suites[i:i+1], nil, []string{suites[i].Path}
	} else if suite != "" && len(gone) == 0 {
		return nil, fmt.Errorf("run %s has no suite %q", from.ID, suite)
	}
	if len(gone) > 0 {
		p.notef("cases: those stored with the run, as %s is not there", gone[0])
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
