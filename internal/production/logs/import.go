package logs

import (
	"cmp"
	"container/list"
	"errors"
	"fmt"
	"hash/maphash"
	"iter"
	"maps"
	"slices"
	"strings"
	"time"

	"toolmend/internal/contract"
	"toolmend/internal/dataset"
	"toolmend/internal/loop"
	"toolmend/internal/production/capture"
	"toolmend/internal/production/redact"
)

// ImportOptions say which replies become cases.
type ImportOptions struct {
	// Tools judges the replies of logs that have no schemas.
	Tools *contract.Set
	// Zone is that of the users, or nil. Without one, no date is doubted.
	Zone *time.Location
	// All takes every reply that has calls, and not only the failures.
	All bool
	// AsPrompt makes prompt cases instead of replays, and takes the valid calls that have doubts too.
	AsPrompt bool
	// MaxPerGroup caps the cases of one group, those already there included. Zero sets no cap.
	MaxPerGroup int
	// Redact is nil to leave the text as it is.
	Redact *redact.Rules
	// Warn hears of each record or case that is left out for a fault.
	Warn func(error)
}

// Summary accounts for an import.
type Summary struct {
	Reading
	// Steps counts first attempts by what came of them in the log.
	Steps map[loop.Outcome]int `json:"steps"`
	Cases CaseCounts           `json:"cases"`
	// Groups has the most frequent first.
	Groups []GroupCount `json:"groups"`
}

// CaseCounts say what became of the replies that were to be cases.
type CaseCounts struct {
	Found    int `json:"found"`
	Added    int `json:"added"`
	Existing int `json:"existing"`
	OverCap  int `json:"over_cap"`
	HeldBack int `json:"held_back"`
}

// GroupCount is how often one kind of failure was seen, and how many cases it gained.
type GroupCount struct {
	Group string `json:"group"`
	Count int    `json:"count"`
	Added int    `json:"added"`
}

// Importer turns records into cases.
type Importer struct {
	options ImportOptions
	summary Summary
	seen    recentKeys
	waiting pendingCaptures
	// existing holds the ids that are in the file, and perGroup counts those of the kind that is imported.
	existing map[string]bool
	perGroup map[string]int
	groups   map[string]*GroupCount
}

// NewImporter starts an import.
func NewImporter(options ImportOptions) *Importer {
	return &Importer{
		options: options, summary: Summary{Reading: NewReading(), Steps: map[loop.Outcome]int{}},
		seen: recentKeys{seed: maphash.MakeSeed()}, waiting: pendingCaptures{byLink: map[sideLink][]*list.Element{}, users: map[*contract.Set]int{}},
		existing: map[string]bool{}, perGroup: map[string]int{}, groups: map[string]*GroupCount{},
	}
}

// Has tells the importer of a case that is already there.
func (m *Importer) Has(c *dataset.Case) {
	m.existing[c.ID] = true
	if c.Origin != nil && c.IsReplay() != m.options.AsPrompt {
		m.perGroup[c.Origin.Group]++
	}
}

// Cases streams the new cases of some records. A failure comes out once its
// step has ended, so that its case can offer the correction.
func (m *Importer) Cases(records iter.Seq2[Record, error]) iter.Seq2[*dataset.Case, error] {
	return func(yield func(*dataset.Case, error) bool) {
		for record, err := range m.judged(records) {
			if err != nil {
				yield(nil, err)
				return
			}
			m.summary.Duplicates += record.duplicates
			m.summary.CountUnchecked(record.unchecked)
			if m.summary.CountRecord(record.Record); record.Faulty() {
				m.options.Warn(record.Fault())
			}
			if named, _ := record.NameModel(m.waiting.take); named != nil && !m.holdOrFinish(named, yield) {
				return
			}
			for _, turn := range record.Turns {
				if !m.add(turn, yield) {
					return
				}
			}
		}
		for m.waiting.order.Len() > 0 && m.finish(m.waiting.takeOldest(), yield) {
			continue
		}
	}
}

// add counts a judged turn, and joins it to the captures that wait for it.
func (m *Importer) add(turn capture.Turn, yield func(*dataset.Case, error) bool) bool {
	m.summary.CountTurn(&turn)
	joined, _ := Link(turn, m.waiting.take) // Taking from memory cannot fail.
	return m.holdOrFinish(joined, yield)
}

// holdOrFinish lets a capture wait, or finishes it.
func (m *Importer) holdOrFinish(c *capture.Capture, yield func(*dataset.Case, error) bool) bool {
	if !c.Waits() {
		return m.finish(c, yield)
	}
	m.waiting.put(c)
	for m.waiting.bytes > maxWaitingBytes {
		if !m.finish(m.waiting.takeOldest(), yield) {
			return false
		}
	}
	return true
}

func (m *Importer) finish(c *capture.Capture, yield func(*dataset.Case, error) bool) bool {
	if len(c.First().Calls) > 0 {
		m.summary.Steps[c.Step().Outcome]++
	}
	for i, turn := range c.Turns {
		if turn.Failed() || m.options.AsPrompt && turn.Doubted() || m.options.All && len(turn.Calls) > 0 {
			if made := m.makeCase(&capture.Capture{Turns: c.Turns[i:]}); made != nil && !yield(made, nil) {
				return false
			}
		}
	}
	return true
}

// makeCase returns the case of a capture's first turn, or counts why there is none.
func (m *Importer) makeCase(c *capture.Capture) *dataset.Case {
	first, counts := c.First(), &m.summary.Cases
	name := capture.Group(first.Calls)
	m.options.Redact.Apply(&name)
	group := cmp.Or(m.groups[name], &GroupCount{Group: name})
	m.groups[name] = group
	group.Count++
	counts.Found++
	id, build := first.CaseID(), (*capture.Capture).Case
	if m.options.AsPrompt {
		id, build = id+capture.PromptSuffix, (*capture.Capture).PromptCase
	}
	if m.existing[id] {
		counts.Existing++
		return nil
	}
	if name != "" && m.options.MaxPerGroup > 0 && m.perGroup[name] >= m.options.MaxPerGroup {
		counts.OverCap++
		return nil
	}
	made, err := build(c.Redacted(m.options.Redact))
	if err != nil {
		if errors.Is(err, capture.ErrAltered) {
			err = fmt.Errorf("%w (--no-redact imports it as it is)", err)
		}
		m.options.Warn(fmt.Errorf("%s: held back: %w", first.Ref, err))
		counts.HeldBack++
		return nil
	}
	made.Origin.Group = name
	m.perGroup[name]++
	group.Added++
	counts.Added++
	return made
}

// Summary accounts for all that Cases has read.
func (m *Importer) Summary() Summary {
	summary := m.summary
	summary.Groups = []GroupCount{}
	for group := range maps.Values(m.groups) {
		if group.Group != "" {
			summary.Groups = append(summary.Groups, *group)
		}
	}
	slices.SortFunc(summary.Groups, func(a, b GroupCount) int { return cmp.Or(b.Count-a.Count, strings.Compare(a.Group, b.Group)) })
	return summary
}
