package runner

import (
	"bytes"
	"cmp"
	"context"
	"iter"
	"slices"

	"toolmend/internal/chat"
	"toolmend/internal/config"
	"toolmend/internal/dataset"
)

const (
	// batchSize bounds the cases held in memory.
	batchSize = 256
	// turnSize is how many cases a suite runs before the next has its turn
	// under a time budget. Each turn costs one miss of the prompt cache.
	turnSize = 4
)

// cases yields those of the job's own shards. The store also holds the cases
// of any other shard that runs on the same database.
func (j *Job) cases(ctx context.Context) Cases {
	return filter(j.Store.RunCases(ctx, j.Run.ID), func(c *dataset.Case) bool {
		return j.Run.ShardCount == 0 || slices.Contains(j.Run.Shards, shardOf(c, j.Run.ShardCount))
	})
}

// Remaining counts the trials that the job has to do.
func (j *Job) Remaining(ctx context.Context) (int, error) {
	if j.Resume || j.Run.ShardCount == 0 {
		return j.Store.Remaining(ctx, j.Run.ID)
	}
	shard := j.Run
	shard.Cases = 0
	for _, err := range j.cases(ctx) {
		if err != nil {
			return 0, err
		}
		shard.Cases++
	}
	return shard.Planned(), nil
}

// batches yields the run's cases in the order in which they are tried.
func (j *Job) batches(ctx context.Context) iter.Seq2[[]*dataset.Case, error] {
	if j.Budget > 0 {
		return j.interleavedBatches(ctx, turnSize)
	}
	if j.Shuffle {
		return j.interleavedBatches(ctx, 1)
	}
	// The store's order keeps cases with the same prompt prefix together.
	return func(yield func([]*dataset.Case, error) bool) {
		var batch []*dataset.Case
		for c, err := range j.cases(ctx) {
			if err != nil {
				yield(nil, err)
				return
			}
			if batch = append(batch, c); len(batch) == batchSize {
				if !yield(batch, nil) {
					return
				}
				batch = nil
			}
		}
		yield(batch, nil)
	}
}

// interleavedBatches lets the suites take turns in proportion to their size, each in
// seeded order, so that any prefix of the run is a fair sample of it.
func (j *Job) interleavedBatches(ctx context.Context, size int) iter.Seq2[[]*dataset.Case, error] {
	return func(yield func([]*dataset.Case, error) bool) {
		turns, err := j.turns(ctx, size)
		if err != nil {
			yield(nil, err)
			return
		}
		for _, turn := range turns {
			batch := make([]*dataset.Case, len(turn.cases))
			for i, ranked := range turn.cases {
				if batch[i], err = j.Store.Case(ctx, j.Run.ID, turn.suite, ranked.id); err != nil {
					yield(nil, err)
					return
				}
			}
			if !yield(batch, nil) {
				return
			}
		}
	}
}

type rankedCase struct {
	id   string
	rank uint64
}

type turn struct {
	suite string
	cases []rankedCase
	// covered is the share of the suite that comes before this turn.
	covered float64
}

func (j *Job) turns(ctx context.Context, size int) ([]turn, error) {
	suites := map[string][]rankedCase{}
	for c, err := range j.cases(ctx) {
		if err != nil {
			return nil, err
		}
		suites[c.Suite] = append(suites[c.Suite], rankedCase{c.ID, rank(j.Run.Seed, c)})
	}
	var turns []turn
	for suite, cases := range suites {
		slices.SortFunc(cases, func(a, b rankedCase) int { return cmp.Compare(a.rank, b.rank) })
		// Every suite has one case tried before any has a second.
		turns = append(turns, turn{suite, cases[:1], 0})
		for start := 1; start < len(cases); start += size {
			turns = append(turns, turn{suite, cases[start:min(start+size, len(cases))], float64(start) / float64(len(cases))})
		}
	}
	slices.SortFunc(turns, func(a, b turn) int {
		return cmp.Or(cmp.Compare(a.covered, b.covered), cmp.Compare(a.suite, b.suite))
	})
	return turns, nil
}

// policiesInPass picks the policies for one of the two passes over a batch. A policy
// with reveal rewrites the tools, and so misses the server's prompt cache: all such
// policies run together in the second pass. If reveal leaves a case's tools as they
// are, the policy runs in the first pass and shares the others' replies.
func policiesInPass(policies []config.Policy, c *dataset.Case, revealedPass bool) []config.Policy {
	return slices.DeleteFunc(slices.Clone(policies), func(policy config.Policy) bool {
		changesPrefix := policy.Reveal && !slices.EqualFunc(c.Tools.Tools(true), c.Tools.Tools(false), func(a, b chat.Tool) bool {
			return a.Description == b.Description && bytes.Equal(a.Parameters, b.Parameters)
		})
		return changesPrefix != revealedPass
	})
}
