package store

import (
	"context"
	"database/sql"
	"maps"
	"math/bits"
	"slices"
	"strconv"

	"toolmend/internal/chat"
	"toolmend/internal/grade"
	"toolmend/internal/jsonval"
	"toolmend/internal/loop"
	"toolmend/internal/metrics"
	"toolmend/internal/record"
)

// Part selects among the trials that a rate counts.
type Part string

// The parts of a rate. A trial with several calls may be both a hit and a miss.
const (
	// Counted trials add to the rate's n.
	Counted Part = ""
	// Hits add to its k.
	Hits Part = "hits"
	// Misses add to its n without adding to its k.
	Misses Part = "misses"
)

func (p Part) marks() marks {
	switch p {
	case Hits:
		return hitMark
	case Misses:
		return missMark
	default:
		return hitMark | missMark
	}
}

// TrialFilter keeps the trials that meet every field that is set. Extra tries
// are never listed, as they count in no rate.
type TrialFilter struct {
	// Run is an id.
	Run, Model, Policy string
	Suite, Case, Tag   string
	Cases              record.CaseKind
	Outcome            loop.Outcome
	Grade              grade.Grade
	Flag               loop.Flag

	// Tool and Field keep the trials that count in that row of the results.
	// Failed, Kind and Rate then apply to that row; without them, to the whole trial.
	Tool, Field string
	// Failed asks for an issue in a first attempt, and Kind for one of that kind.
	Failed bool
	Kind   chat.Kind
	// Rate keeps the trials behind that rate, or with Part behind one side of it.
	Rate metrics.Measure
	Part Part
	// Miss asks for a miss of that kind, at Tool and Field if they are set, and
	// MissKey for the very miss of a MissExample.
	Miss    grade.MissKind
	MissKey string
	// Loss is one of grade.Losses.
	Loss string
	// Retry keeps trials that took the n-th retry. Without Rate, Part applies to
	// whether that retry healed.
	Retry int
	// Recovery keeps trials in which that layer dealt with a runtime failure.
	Recovery loop.Recovery

	// Text holds words that must all appear, in any order and any case.
	Text string
}

// condition is met by a member of its facet that has at least one mark
// of each group. A facet that leaves out its tool stands for every tool.
type condition struct {
	facet  facet
	groups []marks
}

func (f TrialFilter) conditions() []condition {
	var all []condition
	require := func(d dimension, value string, groups ...marks) {
		if value != "" {
			all = append(all, condition{facet{dimension: d, value: value}, groups})
		}
	}
	var groups []marks
	if f.Failed {
		groups = append(groups, rateMarks(metrics.Failed, hitMark))
	}
	if f.Kind != "" {
		groups = append(groups, kindMark(f.Kind))
	}
	if f.Rate != "" {
		groups = append(groups, rateMarks(f.Rate, f.Part.marks()))
	}
	// The likeliest to be rare come first: each narrows the blocks for the next.
	require(byFlag, string(f.Flag))
	if f.Recovery != "" {
		all = append(all, condition{facet: facet{byRecovery, string(f.Recovery), f.Tool}})
	}
	require(byMissKey, f.MissKey)
	require(byLoss, f.Loss)
	if f.Miss != "" {
		all = append(all, condition{facet: missFacet(f.Miss, f.Tool, f.Field)})
	}
	// A miss may be at a place that has no row, such as a call that only a retry made.
	if len(groups) > 0 || f.Tool+f.Field != "" && f.Miss == "" && f.MissKey == "" {
		all = append(all, condition{placeFacet(f.Tool, f.Field), groups})
	}
	if f.Retry != 0 && f.Rate == "" {
		require(byRetry, strconv.Itoa(f.Retry), f.Part.marks())
	} else if f.Retry != 0 {
		require(byRetry, strconv.Itoa(f.Retry))
	}
	require(byTag, f.Tag)
	require(byOutcome, string(f.Outcome))
	require(bySuite, f.Suite)
	require(byModel, f.Model)
	require(byGrade, string(f.Grade))
	require(byPolicy, f.Policy)
	require(byCases, string(f.Cases))
	if len(all) == 0 {
		all = append(all, condition{facet: facet{dimension: byTrial}})
	}
	return all
}

// bitmap has a bit for each trial id of a block.
type bitmap [blockSize / 64]uint64

func (b *bitmap) set(offset uint64)      { b[offset/64] |= 1 << (offset % 64) }
func (b *bitmap) has(offset uint64) bool { return b[offset/64]>>(offset%64)&1 == 1 }

// addMembers sets the members that have a mark of each group.
func (b *bitmap) addMembers(members []byte, groups []marks) error {
	return eachMember(members, func(offset uint64, m marks) {
		if !slices.ContainsFunc(groups, func(group marks) bool { return m&group == 0 }) {
			b.set(offset)
		}
	})
}

// trialSet holds trials by block. It has no empty block.
type trialSet map[int64]*bitmap

func (s trialSet) block(block int64) *bitmap {
	if s[block] == nil {
		s[block] = new(bitmap)
	}
	return s[block]
}

func (s trialSet) has(id TrialID) bool {
	block := s[id.block()]
	return block != nil && block.has(uint64(id%blockSize))
}

func (s trialSet) count() int {
	n := 0
	for _, block := range s {
		for _, word := range block {
			n += bits.OnesCount64(word)
		}
	}
	return n
}

// keep narrows s to the trials that are in other, or to those that are not.
func (s trialSet) keep(other trialSet, inside bool) {
	for number, block := range s {
		var mask bitmap
		if other[number] != nil {
			mask = *other[number]
		}
		for i := range block {
			if inside {
				block[i] &= mask[i]
			} else {
				block[i] &^= mask[i]
			}
		}
		if *block == (bitmap{}) {
			delete(s, number)
		}
	}
}

// members reads the trials of s's blocks that meet a condition.
func (s trialSet) members(ctx context.Context, q querier, c condition) (trialSet, error) {
	if len(s) == 0 {
		return nil, nil
	}
	name := `f.name = ?2`
	if c.facet.tool == "" && c.facet.dimension.hasTool() {
		// No UTF-8 text holds this byte, so it sorts after every tool.
		name = `f.name BETWEEN ?2 AND ?2 || x'ff'`
	}
	found := trialSet{}
	var block int64
	var members sql.RawBytes
	return found, eachRow(ctx, q, func(rows *sql.Rows) error {
		if err := rows.Scan(&block, &members); err != nil {
			return err
		}
		return found.block(block).addMembers(members, c.groups)
	}, `SELECT f.block, f.members FROM json_each(?1) b CROSS JOIN facets f ON f.block = b.value AND `+name,
		jsonval.Encode(slices.Sorted(maps.Keys(s))), c.facet.name())
}

// runSpan is a run's ids so far, from first up to but not including end.
type runSpan struct{ first, end TrialID }

// runSpans lists one run, or all with the newest first.
func runSpans(ctx context.Context, q querier, runID string) ([]runSpan, error) {
	which := `uid = ?`
	if runID == "" {
		which = `? = ''`
	}
	return allRows(ctx, q, func(rows *sql.Rows) (runSpan, error) {
		var key runKey
		var numbered TrialID
		err := rows.Scan(&key, &numbered)
		first, _ := key.trialRange()
		return runSpan{first, first + numbered}, err
	}, `SELECT id, numbered FROM runs r WHERE ready AND `+which+newestFirst, runID)
}

// selectTrialSet applies all of the filter but its text.
func selectTrialSet(ctx context.Context, q querier, spans []runSpan, filter TrialFilter) (trialSet, error) {
	set := trialSet{}
	if filter.Case != "" {
		if err := set.addCase(ctx, q, spans, filter.Case); err != nil {
			return nil, err
		}
	} else {
		set.addWhole(spans)
	}
	for _, c := range filter.conditions() {
		members, err := set.members(ctx, q, c)
		if err != nil {
			return nil, err
		}
		set.keep(members, true)
	}
	removed, err := set.members(ctx, q, condition{facet: facet{dimension: byRemoval}})
	set.keep(removed, false)
	return set, err
}

func (s trialSet) addWhole(spans []runSpan) {
	for _, span := range spans {
		for id := span.first; id < span.end; id += blockSize {
			block := s.block(id.block())
			for i := range block {
				block[i] = ^uint64(0)
			}
		}
	}
}

// addCase adds the trials of the cases with that id, in any suite.
func (s trialSet) addCase(ctx context.Context, q querier, spans []runSpan, caseID string) error {
	runs := make([]runKey, len(spans))
	for i, span := range spans {
		runs[i] = span.first.run()
	}
	return eachRow(ctx, q, func(rows *sql.Rows) error {
		id, err := scanOne[int64](rows)
		s.block(TrialID(id).block()).set(uint64(id % blockSize))
		return err
	}, `SELECT t.id FROM json_each(?) r
		CROSS JOIN choices suite ON suite.run = r.value AND suite.dimension = ? AND suite.tool = ''
		CROSS JOIN run_cases rc ON rc.run = r.value AND rc.suite = suite.value AND rc.name = ?
		CROSS JOIN trials t ON t.run_case = rc.id`, jsonval.Encode(runs), bySuite, caseID)
}
