package web

import (
	"cmp"
	"context"
	"slices"
	"strings"

	"toolmend/internal/gate"
	"toolmend/internal/grade"
	"toolmend/internal/jsonval"
	"toolmend/internal/metrics"
	"toolmend/internal/record"
	"toolmend/internal/report/view"
	"toolmend/internal/store"
)

// maxCounted is how many trials are read to add up the figure behind a list. A longer list gives only its number of trials.
const maxCounted = 10_000

// figure is what a link to a list counted: calls, issues or misses, of which a trial may have several.
type figure struct {
	// unit is in the singular. inK, if set, words the part of a rate that is in its k.
	unit, inK string
	// narrows is true if trials with a count of zero must be dropped from what the store lists.
	narrows bool
	of      func(context.Context, store.TrialSummary) (metrics.Count, error)
}

// figureOf finds the figure behind a list. It is nil for a plain list of trials.
func (s *site) figureOf(ctx context.Context, p trialsPage) (*figure, error) {
	f := p.filter
	switch {
	case p.query.get("side") != "":
		return s.pairedFigure(ctx, p)
	case len(p.query.only(issueFilters...)) > 0 || f.Kind != "" && f.Tool != "" && f.Run != "" && !p.run.Pruned:
		return s.issuesFigure(p), nil
	case f.Miss != "":
		return missesFigure(f, p.query.get("exact") != ""), nil
	case p.query.get("cause") != "":
		return countOf("trial", true, func(t store.TrialSummary) int {
			if causeKey(t.Transcript.Detail) == p.query.get("cause") {
				return 1
			}
			return 0
		}), nil
	case f.Recovery != "" && f.Tool != "":
		return countOf("execution", false, func(t store.TrialSummary) int { return t.Tally.Tools[f.Tool].Recoveries[string(f.Recovery)] }), nil
	case f.Rate != "" && (f.Tool != "" || f.Field == "" && f.Rate.Info().Levels&metrics.OfResult != 0):
		return rateFigure(f, func(t store.TrialSummary) metrics.Count { return f.Rate.InTally(&t.Tally, f.Tool, f.Field) }), nil
	case f.Retry > 0 && f.Rate == "":
		return partFigure("step", "healed", f.Part, func(t store.TrialSummary) metrics.Count { return t.Tally.Retries[f.Retry-1].Healed }), nil
	}
	return nil, nil
}

// causeKey stands for an error's detail in an address, where the whole could be too long.
func causeKey(detail string) string { return jsonval.Hash([]byte(detail))[:12] }

func countOf(unit string, narrows bool, count func(store.TrialSummary) int) *figure {
	return &figure{unit: unit, narrows: narrows, of: func(_ context.Context, t store.TrialSummary) (metrics.Count, error) {
		return metrics.Count{N: count(t)}, nil
	}}
}

func rateFigure(f store.TrialFilter, count func(store.TrialSummary) metrics.Count) *figure {
	level := metrics.OfResult
	if f.Tool != "" {
		level = metrics.OfTool
	}
	return partFigure(f.Rate.UnitAt(level), strings.ToLower(f.Rate.Info().InK), f.Part, count)
}

// partFigure counts a whole rate, or one of its parts.
func partFigure(unit, inK string, part store.Part, count func(store.TrialSummary) metrics.Count) *figure {
	switch part {
	case store.Hits:
		return countOf(unit, false, func(t store.TrialSummary) int { return count(t).K })
	case store.Misses:
		return countOf(unit, false, func(t store.TrialSummary) int { return count(t).N - count(t).K })
	}
	return &figure{unit: unit, inK: inK, of: func(_ context.Context, t store.TrialSummary) (metrics.Count, error) { return count(t), nil }}
}

// issueFilters keep the trials with a first-attempt issue of this feedback line, value sent, final value or fate.
var issueFilters = []string{"line", "sent", "became", "fate"}

func (s *site) issuesFigure(p trialsPage) *figure {
	match := store.IssueMatch{
		Tool: p.filter.Tool, Field: p.filter.Field, Kind: p.filter.Kind,
		Message: p.query.get("line"), Sent: p.query.get("sent"), Became: p.query.get("became"), Fate: grade.Fate(p.query.get("fate")),
	}
	return &figure{unit: "issue", narrows: len(p.query.only(issueFilters...)) > 0, of: func(ctx context.Context, t store.TrialSummary) (metrics.Count, error) {
		n, err := s.Store.CountIssues(ctx, t.ID, match)
		return metrics.Count{N: n}, err
	}}
}

// missesFigure takes an empty tool or field for any, unless the query says `exact`.
func missesFigure(f store.TrialFilter, exact bool) *figure {
	fits := func(wanted, value string) bool { return wanted == value || wanted == "" && !exact }
	return countOf("miss", exact && f.Field == "", func(t store.TrialSummary) (n int) {
		for _, miss := range t.Misses {
			if miss.Kind == f.Miss && fits(f.Tool, miss.Tool) && fits(f.Field, miss.Field) && (f.MissKey == "" || f.MissKey == store.MissKey(miss)) {
				n++
			}
		}
		return n
	})
}

// pairedFilters name the rate of a comparison, and its other side. `side` says which side is listed.
var pairedFilters = []string{"paired", "other_run", "other_model", "other_policy"}

// pairedFigure keeps the trials that a comparison paired, and counts them as it did.
func (s *site) pairedFigure(ctx context.Context, p trialsPage) (*figure, error) {
	side, sideErr := oneOf(p.query, "side", []string{baseSide, newSide})
	rate, rateErr := oneOf(p.query, "paired", metrics.ShownOrder)
	other, err := s.findRun(ctx, p.query.get("other_run"))
	if err := cmp.Or(sideErr, rateErr, err); err != nil {
		return nil, err
	}
	if rate == "" || p.run.ID == "" {
		return nil, badRequest("side needs one run, and a rate as paired")
	}
	rows := [2]gate.Row{
		s.row(p.run, gate.Arm{Model: p.filter.Model, Policy: p.filter.Policy}),
		s.row(other, gate.Arm{Model: p.query.get("other_model"), Policy: p.query.get("other_policy")}),
	}
	listed := 0
	if side == newSide {
		rows[0], rows[1], listed = rows[1], rows[0], 1
	}
	behind, err := s.pairTrials(ctx, rows[0], rows[1], p.filter.Cases, rate)
	counts := map[record.TrialKey]metrics.Count{}
	for _, trial := range behind[listed] {
		counts[trial.TrialKey] = trial.Count
	}
	paired := partFigure(rate.Info().Unit, strings.ToLower(rate.Info().InK), store.Counted, func(t store.TrialSummary) metrics.Count { return counts[t.TrialKey] })
	paired.narrows = true
	return paired, err
}

// count adds up the page's figure over the whole list. Where the figure narrows
// the list, it also replaces the page by that of the trials which count.
func (s *site) count(ctx context.Context, p *trialsPage, after store.TrialID, size int) (err error) {
	if p.figure.narrows && p.run.ID == "" {
		return badRequest("this filter needs one run")
	}
	if !p.figure.narrows && (p.Total < 0 || p.Total > maxCounted) {
		p.figure = nil
		return nil
	}
	var kept []store.TrialSummary
	p.counts, p.sum = map[store.TrialID]metrics.Count{}, metrics.Count{}
	// The page at hand is often the whole list.
	page, reread := p.TrialPage, after != 0 || p.Next != 0
	for cursor := store.TrialID(0); ; cursor = page.Next {
		if reread {
			if page, err = s.Store.ListTrials(ctx, p.filter, cursor, store.MaxPageSize); err != nil {
				return err
			}
		}
		for _, trial := range page.Trials {
			count, err := p.figure.of(ctx, trial)
			if err != nil {
				return err
			}
			p.counts[trial.ID] = count
			p.sum.Add(count)
			if p.figure.narrows && count.N > 0 {
				kept = append(kept, trial)
			}
		}
		if page.Next == 0 {
			break
		}
	}
	if p.figure.narrows {
		p.Total, p.Next = len(kept), 0
		p.Trials = slices.DeleteFunc(kept, func(t store.TrialSummary) bool { return after != 0 && t.ID >= after })
		if len(p.Trials) > size {
			p.Trials, p.Next = p.Trials[:size], p.Trials[size-1].ID
		}
	}
	return nil
}

// total is the list's heading, such as "39 calls in 21 trials".
func (p trialsPage) total() string {
	switch {
	case p.Total < 0 && p.query.get("after") == "":
		return "Over " + view.Plural(len(p.Trials), "trial")
	case p.Total < 0:
		return "More trials"
	case p.figure == nil || p.figure.unit == "trial":
		return view.Plural(p.Total, "trial")
	}
	return view.Plural(p.sum.N, p.figure.unit) + " in " + view.Plural(p.Total, "trial")
}
