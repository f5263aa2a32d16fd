package runner

import (
	"context"
	"fmt"
	"slices"
	"strings"

	"github.com/dustin/go-humanize/english"

	"toolmend/internal/dataset"
	"toolmend/internal/record"
)

// currentCases holds the cases as they are in the suites today.
type currentCases struct {
	suites []*dataset.Suite
	byID   map[string][]*dataset.Case
}

// find returns today's version of a stored case, or nil. If no suite has the stored
// name, as after a folder was renamed, it matches by the id alone.
func (current currentCases) find(stored *dataset.Case) *dataset.Case {
	sameID := current.byID[stored.ID]
	if i := slices.IndexFunc(sameID, func(c *dataset.Case) bool { return c.Suite == stored.Suite }); i >= 0 {
		return sameID[i]
	}
	if len(sameID) == 1 && !slices.ContainsFunc(current.suites, func(s *dataset.Suite) bool { return s.Name == stored.Suite }) {
		return sameID[0]
	}
	return nil
}

// relabel returns the stored case and false where today has no expectation for its request.
func (current currentCases) relabel(stored *dataset.Case) (*dataset.Case, bool) {
	if today := current.find(stored); today != nil {
		return record.Relabel(stored, today)
	}
	return stored, false
}

// readCurrentCases reads the suites that the request names, or else those of the stored run.
func (p *planner) readCurrentCases(from record.Run) (current currentCases, err error) {
	if len(p.Selection.Suites) > 0 {
		current.suites, err = p.openSuites(p.Selection.Suites)
	} else {
		var gone []string
		current.suites, gone, err = openStoredSuites(from.Selection.Suites)
		p.run.Selection.Suites = from.Selection.Suites
		p.job.addFiles(current.suites)
		for _, ref := range gone {
			p.notef("expectations: those stored with the run, as %s is not there; if it has moved, name it", ref)
		}
	}
	if err != nil {
		return current, err
	}
	current.byID = map[string][]*dataset.Case{}
	for c, err := range casesOf(current.suites) {
		if err != nil {
			return current, err
		}
		current.byID[c.ID] = append(current.byID[c.ID], c)
	}
	return current, nil
}

// relabeled yields a stored run's cases with today's expectations, and tells the
// user where they came from.
func (p *planner) relabeled(ctx context.Context, from Stored) (Cases, error) {
	today, err := p.readCurrentCases(from.Run.Run)
	stored := from.Store.RunCases(ctx, from.Run.ID)
	if err != nil || len(today.suites) == 0 {
		return stored, err
	}
	var found, changed int
	var kept []string
	for c, err := range stored {
		if err != nil {
			return nil, err
		}
		relabeled, fits := today.relabel(c)
		if !fits {
			kept = append(kept, c.Suite+"/"+c.ID)
		} else if !record.SameExpectation(c, relabeled) {
			changed++
		}
		if today.find(c) != nil {
			found++
		}
	}
	var paths []string
	for _, suite := range today.suites {
		paths = append(paths, suite.Path)
	}
	if found == 0 && len(p.Selection.Suites) > 0 {
		return nil, fmt.Errorf("none of the cases of run %s is in %s", from.Run.ID, strings.Join(paths, ", "))
	}
	p.notef("expectations: today's, from %s; %d changed since the run", strings.Join(paths, ", "), changed)
	if len(kept) > 0 {
		p.warnf("the stored expectation stands for %s, such as %s: today the case is gone, or asks for something else",
			english.Plural(len(kept), "case", ""), kept[0])
	}
	return func(yield func(*dataset.Case, error) bool) {
		for c, err := range stored {
			if err == nil {
				c, _ = today.relabel(c)
			}
			if !yield(c, err) {
				return
			}
		}
	}, nil
}
