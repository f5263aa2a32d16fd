package store

import (
	"encoding/binary"
	"slices"
	"strconv"

	"toolmend/internal/chat"
	"toolmend/internal/grade"
	"toolmend/internal/metrics"
)

// A facet is something that trials can be filtered by, such as a model or a
// field. For each block of consecutive trial ids, the facets table lists the
// members of each facet. Any mix of filters is then an intersection of a few
// short lists, which also gives their count. SQL indexes on the trials would
// scan a million rows when two common values never occur together.
//
// A member is a uvarint: its offset in the block, and above that its marks.
// Names and marks are part of the schema.
type facet struct {
	dimension dimension
	// tool is set only where the dimension hasTool.
	value, tool string
}

type dimension string

const (
	// byTrial has every trial, with the marks of its overall rates.
	byTrial    dimension = "trial"
	byModel    dimension = "model"
	byPolicy   dimension = "policy"
	bySuite    dimension = "suite"
	byTag      dimension = "tag"
	byCases    dimension = "cases"
	byOutcome  dimension = "outcome"
	byGrade    dimension = "grade"
	byFlag     dimension = "flag"
	byTool     dimension = "tool"
	byField    dimension = "field"
	byRetry    dimension = "retry"
	byRecovery dimension = "recovery"
	byLoss     dimension = "loss"
	// byMiss has a kind of miss, a space, and a field or nothing for all.
	byMiss dimension = "miss"
	// byMissKey has the MissExample.Key of a miss.
	byMissKey dimension = "miss_key"
	// byRemoval has the error trials that were replaced. Lists only grow, so
	// they are still in the others.
	byRemoval dimension = "removed"
)

func (d dimension) hasTool() bool { return d == byField || d == byRecovery || d == byMiss }

// name puts the tool last, so that a prefix selects a field in every tool.
// The value's length keeps that prefix from matching a longer value.
func (f facet) name() string {
	return string(f.dimension) + ":" + strconv.Itoa(len(f.value)) + ":" + f.value + ":" + f.tool
}

const (
	blockBits = 10
	blockSize = 1 << blockBits
)

func (id TrialID) block() int64 { return int64(id) >> blockBits }

// marks say how a trial counts within a facet.
type marks uint64

// IssueKinds are those that trials can be filtered by. A kind's index is stored,
// so add new ones at the end, up to kindBits.
var IssueKinds = []chat.Kind{
	chat.KindUnknownTool, chat.KindMalformedJSON, chat.KindCallInText, chat.KindTruncated, chat.KindUnparsed,
	chat.KindMissing, chat.KindUnknownField, chat.KindType, chat.KindEnum, chat.KindFormat, chat.KindPattern,
	chat.KindRange, chat.KindLength, chat.KindRule, chat.KindOther,
}

const (
	// Each rate has two marks: a trial adds to its k, or to its n but not its k.
	hitMark  marks = 1
	missMark marks = 2
	// Each kind of issue has one mark. These bits are fixed, since a pruned run
	// cannot be indexed again, so the rates use the bits below and above them.
	firstKindBit, kindBits       = 26, 16
	allKindMarks           marks = (1<<kindBits - 1) << firstKindBit
)

// This stops compiling when the marks of the rates no longer fit in a member.
const _ = uint(64 - blockBits - kindBits - 2*metrics.Slots)

func slotMarks(slot int, parts marks) marks {
	if 2*slot >= firstKindBit {
		parts <<= kindBits
	}
	return parts << (2 * slot)
}

// rateMarks moves hitMark or missMark to the rate's place. Like kindMark, it
// gives no mark for a name that it does not know.
func rateMarks(rate metrics.Measure, parts marks) marks {
	if info := rate.Info(); info.Levels != 0 {
		return slotMarks(info.Slot, parts)
	}
	return 0
}

// toolOnlyMarks are those of the rates that a result lacks. A trial takes them from its tools.
var toolOnlyMarks = func() (m marks) {
	for _, rate := range metrics.Measures(func(info metrics.RateInfo) bool { return info.Levels == metrics.OfTool }) {
		m |= rateMarks(rate, hitMark|missMark)
	}
	return m
}()

func kindMark(kind chat.Kind) marks {
	if i := slices.Index(IssueKinds, kind); i >= 0 {
		return 1 << (firstKindBit + i)
	}
	return 0
}

func countParts(count metrics.Count) (parts marks) {
	if count.K > 0 {
		parts |= hitMark
	}
	if count.K < count.N {
		parts |= missMark
	}
	return parts
}

func countMarks(counts *metrics.RateCounts) (m marks) {
	for slot := range metrics.Slots {
		if count := counts.At(slot); count != nil {
			m |= slotMarks(slot, countParts(*count))
		}
	}
	return m
}

type blockFacet struct {
	block int64
	facet
}

// facetSet holds the members that a batch adds.
type facetSet struct {
	members map[blockFacet]*[]byte
}

func (s *facetSet) add(id TrialID, f facet, m marks) {
	key := blockFacet{id.block(), f}
	list := s.members[key]
	if list == nil {
		if s.members == nil {
			s.members = map[blockFacet]*[]byte{}
		}
		list = new([]byte)
		s.members[key] = list
	}
	*list = binary.AppendUvarint(*list, uint64(m)<<blockBits|uint64(id%blockSize))
}

// addTrial takes the marks from the trial's tally, which is what the rates are
// summed from, so that a rate leads to exactly the trials behind it.
func (s *facetSet) addTrial(id TrialID, c *batchCase, row trialRow) {
	plain := func(d dimension, value string) { s.add(id, facet{dimension: d, value: value}, 0) }
	plain(byModel, row.Model)
	plain(byPolicy, row.Policy)
	plain(bySuite, row.Suite)
	plain(byCases, string(kindOf(c.replay)))
	plain(byOutcome, string(row.Transcript.Outcome))
	plain(byGrade, string(row.Grade))
	for _, tag := range c.tags {
		plain(byTag, tag)
	}
	tally := &row.Tally
	for flag := range tally.Flags {
		plain(byFlag, flag)
	}
	for i, retry := range tally.Retries {
		s.add(id, facet{dimension: byRetry, value: strconv.Itoa(i + 1)}, countParts(retry.Healed))
	}

	for loss := range tally.Losses {
		plain(byLoss, loss)
	}
	for _, miss := range row.Misses {
		s.add(id, missFacet(miss.Kind, miss.Tool, ""), 0)
		if miss.Field != "" {
			s.add(id, missFacet(miss.Kind, miss.Tool, miss.Field), 0)
		}
		plain(byMissKey, MissKey(miss))
	}

	overall := countMarks(&tally.RateCounts)
	for name, tool := range tally.Tools {
		f := placeFacet(name, "")
		own := countMarks(&tool.RateCounts)
		overall |= own & toolOnlyMarks
		s.add(id, f, own|row.kinds[f.name()])
		for field, counts := range tool.Fields {
			f := facet{byField, field, name}
			s.add(id, f, countMarks(&counts)|row.kinds[f.name()])
		}
		for layer := range tool.Recoveries {
			s.add(id, facet{byRecovery, layer, name}, 0)
		}
	}
	whole := placeFacet("", "")
	s.add(id, whole, overall|row.kinds[whole.name()])
}

// placeFacet is that of a field, of a tool, or with neither of the whole trial.
func placeFacet(tool, field string) facet {
	switch {
	case field != "":
		return facet{byField, field, tool}
	case tool != "":
		return facet{dimension: byTool, value: tool}
	}
	return facet{dimension: byTrial}
}

func missFacet(kind grade.MissKind, tool, field string) facet {
	return facet{byMiss, string(kind) + " " + field, tool}
}

// kindMarks holds the marks of a trial's kinds of issue, by the name of a facet.
type kindMarks map[string]marks

func kindMarksOf(issues []issueRow) kindMarks {
	kinds := kindMarks{}
	for _, issue := range issues {
		for _, f := range []facet{placeFacet("", ""), placeFacet(issue.tool, ""), placeFacet(issue.tool, issue.field)} {
			kinds[f.name()] |= kindMark(issue.kind)
		}
	}
	return kinds
}

// eachMember decodes a stored list of members.
func eachMember(members []byte, visit func(offset uint64, m marks)) error {
	for len(members) > 0 {
		member, size := binary.Uvarint(members)
		if size <= 0 {
			return errDamaged
		}
		members = members[size:]
		visit(member%blockSize, marks(member>>blockBits))
	}
	return nil
}

func (b *batch) flushFacets() error {
	for key, members := range b.facets.members {
		err := b.tx.exec(`INSERT INTO facets VALUES (?, ?, ?)
			ON CONFLICT DO UPDATE SET members = CAST(members || excluded.members AS BLOB)`, key.block, key.name(), *members)
		if err != nil {
			return err
		}
	}
	return nil
}

// choice is a value that a filter offers.
type choice facet

func addChoices(tx *txn, key runKey, choices map[choice]bool) error {
	for c := range choices {
		err := tx.exec(`INSERT INTO choices VALUES (?1, ?2, ?3, ?4), (0, ?2, ?3, ?4) ON CONFLICT DO NOTHING`,
			key, c.dimension, c.tool, c.value)
		if err != nil {
			return err
		}
	}
	return nil
}
