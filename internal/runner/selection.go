package runner

import (
	"cmp"
	"crypto/sha256"
	"encoding/binary"
	"errors"
	"fmt"
	"math"
	"slices"
	"strings"
	"time"

	"toolmend/internal/dataset"
	"toolmend/internal/record"
)

// caseSample is the cases that a run selects. It holds none of them in memory.
type caseSample struct {
	// Count, CasesHash and ToolsHash cover all shards.
	Count                int
	CasesHash, ToolsHash string
	// Clocks has the fixed time of each suite that sets one.
	Clocks map[string]time.Time

	source    Cases
	selection record.Selection
	seed      int
	// lastRank is the highest rank that the limit lets in.
	lastRank uint64
}

// selectSample reads every case once, so that a bad suite is refused before any
// model call. A limit takes the cases of lowest seeded rank, so a larger
// sample holds every smaller one.
func selectSample(source Cases, selection record.Selection, seed int) (*caseSample, error) {
	sample := &caseSample{source: source, selection: selection, seed: seed, lastRank: math.MaxUint64, Clocks: map[string]time.Time{}}
	type entry struct{ rank, content, tools uint64 }
	var entries []entry
	unseenIDs, unseenTags := slices.Clone(selection.IDs), slices.Clone(selection.Tags)
	for c, err := range source {
		if err != nil {
			return nil, err
		}
		unseenIDs = slices.DeleteFunc(unseenIDs, func(id string) bool { return id == c.ID })
		unseenTags = slices.DeleteFunc(unseenTags, func(tag string) bool { return slices.Contains(c.Tags, tag) })
		if sample.selects(c) {
			entries = append(entries, entry{rank(seed, c), hash64(c.Suite, c.Hash()), hash64(c.Tools.Hash())})
			if !c.Now.IsZero() {
				sample.Clocks[c.Suite] = c.Now
			}
		}
	}
	switch {
	case len(unseenIDs) > 0:
		return nil, fmt.Errorf("no case has the id %q", unseenIDs[0])
	case len(unseenTags) > 0:
		return nil, fmt.Errorf("no case has the tag %q", unseenTags[0])
	case len(entries) == 0:
		return nil, errors.New("no case has both one of those ids and one of those tags")
	}
	if selection.Limit > 0 && selection.Limit < len(entries) {
		slices.SortFunc(entries, func(a, b entry) int { return cmp.Compare(a.rank, b.rank) })
		entries = entries[:selection.Limit]
		sample.lastRank = entries[len(entries)-1].rank
	}

	// Sums make the hashes independent of the order of files and lines.
	var content, tools uint64
	slices.SortFunc(entries, func(a, b entry) int { return cmp.Compare(a.tools, b.tools) })
	for i, e := range entries {
		content += e.content
		if i == 0 || e.tools != entries[i-1].tools {
			tools += e.tools
		}
	}
	sample.Count, sample.CasesHash, sample.ToolsHash = len(entries), fmt.Sprintf("%016x", content), fmt.Sprintf("%016x", tools)
	return sample, nil
}

func (s *caseSample) selects(c *dataset.Case) bool {
	tagged := slices.ContainsFunc(s.selection.Tags, func(tag string) bool { return slices.Contains(c.Tags, tag) })
	return (len(s.selection.Tags) == 0 || tagged) &&
		(len(s.selection.IDs) == 0 || slices.Contains(s.selection.IDs, c.ID)) &&
		rank(s.seed, c) <= s.lastRank
}

// Shard yields the sample's cases that fall to one shard, counted from 1. A
// count of 0 yields them all.
func (s *caseSample) Shard(index, count int) Cases {
	return filter(s.source, func(c *dataset.Case) bool { return s.selects(c) && (count == 0 || shardOf(c, count) == index) })
}

func shardOf(c *dataset.Case, count int) int { return 1 + int(hash64(c.Suite, c.ID)%uint64(count)) }

func rank(seed int, c *dataset.Case) uint64 { return hash64(fmt.Sprint(seed), c.Suite, c.ID) }

// trialSeed is the same for every model and policy, so that their trials pair.
// It leaves room below 2^31 for the retries, which count up from it.
func trialSeed(seed int, c *dataset.Case, repeat int) int {
	return 1 + int(hash64(fmt.Sprint(seed, repeat), c.Suite, c.ID)%(1<<30))
}

func hash64(parts ...string) uint64 {
	sum := sha256.Sum256([]byte(strings.Join(parts, "\x00")))
	return binary.BigEndian.Uint64(sum[:])
}
