package inbox

import (
	"cmp"
	"context"
	"errors"
	"os"
	"path/filepath"
	"slices"
	"strings"

	"toolmend/internal/dataset"
	"toolmend/internal/store"
	"toolmend/internal/text/textfile"
)

// Suite is the folder that cases are promoted to, as it is now.
type Suite struct {
	Folder string
	// Fault is that of the first part that cannot be read. The rest is still listed.
	Fault error
	// opened is nil where there is no folder yet, or its settings cannot be read.
	opened *dataset.Suite
	// byGroup holds the cases that came from production.
	byGroup map[string][]*dataset.Case
}

// ReadSuite reads a folder, which may be "" or not exist yet.
func ReadSuite(folder string) *Suite {
	s := &Suite{Folder: folder, byGroup: map[string][]*dataset.Case{}}
	if _, err := os.Stat(folder); folder == "" || errors.Is(err, os.ErrNotExist) {
		return s
	}
	if s.opened, s.Fault = dataset.Open(folder); s.Fault != nil {
		s.opened = nil
		return s
	}
	for c, err := range s.opened.Cases() {
		// A fault without a line is that the suite has no cases yet.
		if fault, located := errors.AsType[*textfile.Error](err); !located || fault.Line > 0 {
			s.Fault = cmp.Or(s.Fault, err)
		}
		if err == nil && c.Origin != nil && c.Origin.Group != "" {
			s.byGroup[c.Origin.Group] = append(s.byGroup[c.Origin.Group], c)
		}
	}
	return s
}

// Status is how a case did in the latest run that tried it.
type Status string

// The statuses.
const (
	Failing Status = "failing"
	// Stale means that the case, or one of its tools, has changed since that run.
	Stale    Status = "stale"
	NotRun   Status = "not run"
	Passing  Status = "passing"
	Ungraded Status = "not graded"
)

// worstFirst ends with Ungraded, which says nothing about a group that has graded cases too.
var worstFirst = []Status{Failing, Stale, NotRun, Passing, Ungraded}

// Cover is a case of the suite that came from a group, with its latest results.
type Cover struct {
	*dataset.Case
	Status    Status
	Standings []store.CaseStanding
	// Outdated means that Standings are those of an earlier version of the case.
	Outdated bool
}

// Covers lists the cases of a group, the worst first.
func (b *Inbox) Covers(ctx context.Context, suite *Suite, group string) ([]Cover, error) {
	var covers []Cover
	for _, c := range suite.byGroup[group] {
		// A case runs under its folder's name, or under its file's.
		file := filepath.Base(c.File)
		standings, err := b.store.LatestStandings(ctx, c.ID, [2]string{c.Suite, strings.TrimSuffix(file, filepath.Ext(file))})
		if err != nil {
			return nil, err
		}
		cover := Cover{Case: c, Standings: standings, Status: Passing}
		cover.Outdated = len(standings) > 0 && (standings[0].CaseHash != c.Hash() || standings[0].ToolsHash != c.Tools.Hash())
		switch {
		case c.Expectation() == nil:
			cover.Status = Ungraded
		case cover.Outdated:
			cover.Status = Stale
		case slices.ContainsFunc(standings, func(s store.CaseStanding) bool { return s.Tally.Right.K < s.Tally.Right.N }):
			cover.Status = Failing
		case len(standings) == 0 || slices.ContainsFunc(standings, func(s store.CaseStanding) bool { return s.Tally.Right.N == 0 }):
			cover.Status = NotRun
		}
		covers = append(covers, cover)
	}
	slices.SortStableFunc(covers, func(a, b Cover) int { return slices.Index(worstFirst, a.Status) - slices.Index(worstFirst, b.Status) })
	return covers, nil
}
