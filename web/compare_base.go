package web

import (
	"context"
	"reflect"
	"slices"

	"toolmend/internal/record"
	"toolmend/internal/store"
)

// The search for a base reads this many runs at a time, and gives up after the last batch.
const (
	baseBatch   = 25
	baseBatches = 20
)

// defaultBase is the last complete run before this one that has the same
// cases. Failing that, it is the last one that fits best. It may be the zero Run.
func (s *site) defaultBase(ctx context.Context, run record.StoredRun) (base record.StoredRun, err error) {
	best, query := unfit, store.RunQuery{Before: run.ID, Limit: baseBatch}
	for range baseBatches {
		earlier, err := s.Store.Runs(ctx, query)
		if err != nil {
			return base, err
		}
		for _, candidate := range earlier {
			if fit := fitAsBase(candidate, run); fit > best {
				base, best = candidate, fit
			}
		}
		if best == sameCases || len(earlier) < baseBatch {
			break
		}
		query.Before = earlier[len(earlier)-1].ID
	}
	return base, nil
}

// baseFit says how well a run would do as the base of another. More is better.
type baseFit int

const (
	unfit baseFit = iota
	// otherModels has no model and policy in common, so the gate can only say so.
	otherModels
	// otherCases may have few cases in common, but is no small extract.
	otherCases
	// sameSelection took the same suites, tags and ids, whose cases were then edited.
	sameSelection
	sameCases
)

func fitAsBase(base, run record.StoredRun) baseFit {
	shares := func(names func(record.StoredRun) []string) bool {
		return slices.ContainsFunc(names(base), func(name string) bool { return slices.Contains(names(run), name) })
	}
	fit := otherCases
	switch {
	case base.Status != record.Complete:
		return unfit
	case base.CasesHash == run.CasesHash:
		fit = sameCases
	case 2*base.Cases < run.Cases:
		// A pass on a few cases would hide a drop in the others.
		return unfit
	case reflect.DeepEqual(base.Selection, run.Selection):
		fit = sameSelection
	}
	if !shares(modelNames) || !shares(policyNames) {
		return otherModels
	}
	return fit
}
