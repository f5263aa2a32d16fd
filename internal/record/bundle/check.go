package bundle

import (
	"errors"
	"fmt"
	"maps"
	"reflect"
	"slices"
	"strings"
	"unicode"

	"toolmend/internal/chat"
	"toolmend/internal/config"
	"toolmend/internal/grade"
	"toolmend/internal/loop"
	"toolmend/internal/metrics"
	"toolmend/internal/record"
)

// The limits of a run. Within them its sums of squares cannot overflow.
const (
	maxName       = 200
	maxArms       = 4096
	maxShards     = 10_000
	maxRepeat     = 1_000_000
	maxPlanned    = 100_000_000
	maxExtraTries = 100
	// maxCount bounds the calls of one trial, and maxCost its tokens and milliseconds.
	maxCount = 100_000
	maxCost  = 10_000_000_000
)

// CheckRun names the first thing that keeps a run from being stored or bundled.
func CheckRun(run record.Run) error {
	arms := len(run.Models) * len(run.Policies)
	switch {
	case run.ID == "" || run.ID == "latest" || len(run.ID) > maxName || strings.ContainsFunc(run.ID, unicode.IsControl):
		return fmt.Errorf(`a run's id must be 1 to %d bytes of plain text, and not "latest": %.40q is not`, maxName, run.ID)
	case len(run.Label) > maxName:
		return fmt.Errorf("a run's label may have at most %d bytes", maxName)
	case arms == 0 || arms > maxArms:
		return fmt.Errorf("a run must have from 1 to %d pairs of model and policy, not %d", maxArms, arms)
	case run.Repeat < 1 || run.Repeat > maxRepeat:
		return fmt.Errorf("a run must have from 1 to %d repeats, not %d", maxRepeat, run.Repeat)
	case run.Cases < 0 || run.Cases > maxPlanned || run.Planned() > maxPlanned:
		return fmt.Errorf("a run may have at most %d trials", maxPlanned)
	case run.ShardCount < 0 || run.ShardCount > maxShards:
		return fmt.Errorf("a run may have at most %d shards, not %d", maxShards, run.ShardCount)
	case run.ShardCount > 0 && len(run.Shards) == 0:
		return errors.New("the run was split, but names no shard")
	}
	for _, shard := range run.Shards {
		if shard < 1 || shard > run.ShardCount {
			return fmt.Errorf("there is no shard %d of %d", shard, run.ShardCount)
		}
	}
	return errors.Join(
		checkNames("model", run.Models, func(model chat.ModelConfig) string { return model.Name }),
		checkNames("policy", run.Policies, func(policy config.Policy) string { return policy.Name }))
}

func checkNames[T any](what string, items []T, nameOf func(T) string) error {
	seen := map[string]bool{}
	for _, item := range items {
		name := nameOf(item)
		if name == "" || seen[name] {
			return fmt.Errorf("each %s needs a name of its own, and %q is empty or taken", what, name)
		}
		seen[name] = true
	}
	return nil
}

func checkTrial(run record.Run, trial *record.Trial) error {
	outcome := trial.Transcript.Outcome
	switch {
	case !slices.ContainsFunc(run.Models, func(model chat.ModelConfig) bool { return model.Name == trial.Model }):
		return fmt.Errorf("the run has no model %q", trial.Model)
	case !slices.ContainsFunc(run.Policies, func(policy config.Policy) bool { return policy.Name == trial.Policy }):
		return fmt.Errorf("the run has no policy %q", trial.Policy)
	case trial.Repeat < 1 || trial.Repeat > run.Repeat+maxExtraTries || trial.Extra != (trial.Repeat > run.Repeat):
		return fmt.Errorf("repeat %d does not fit a run of %d repeats", trial.Repeat, run.Repeat)
	case !slices.Contains(loop.Outcomes, outcome):
		return fmt.Errorf("%q is not an outcome", outcome)
	case !slices.Contains(grade.Grades, trial.Grade) && (outcome != loop.Error || trial.Grade != ""):
		return fmt.Errorf("%q is not a grade", trial.Grade)
	}
	if err := checkTranscript(trial.Transcript); err != nil {
		return err
	}
	for _, miss := range trial.Misses {
		if !slices.Contains(grade.MissKinds, miss.Kind) || trial.Grade != grade.Wrong && trial.Grade != grade.Invented {
			return fmt.Errorf("a miss of kind %q does not fit its grade", miss.Kind)
		}
	}
	if !plausibleTally(&trial.Tally) {
		return errors.New("its tally holds an impossible count")
	}
	if !trial.Extra && !tallyAgrees(trial) {
		return errors.New("its tally does not agree with its outcome and grade")
	}
	return nil
}

// checkTranscript checks what pages and grading assume of a transcript, such as indexes being in range.
func checkTranscript(transcript loop.Transcript) error {
	for _, flag := range transcript.Flags {
		if !slices.Contains(loop.Flags, flag) {
			return fmt.Errorf("%q is not a flag", flag)
		}
	}
	for _, step := range transcript.Steps {
		if len(step.Attempts) == 0 && transcript.Outcome != loop.Error {
			return errors.New("a step has no attempt")
		}
		for _, attempt := range step.Attempts {
			stray := func(first int) bool { return first < -1 || first >= len(step.Attempts[0].Calls) }
			if len(attempt.Succeeds) > len(attempt.Calls) || slices.ContainsFunc(attempt.Succeeds, stray) {
				return errors.New("a retry succeeds a call that is not there")
			}
		}
	}
	return nil
}

func tallyAgrees(trial *record.Trial) bool {
	tally, outcome := &trial.Tally, trial.Transcript.Outcome
	if tally.Trials != 1 || len(tally.Outcomes) != 1 || tally.Outcomes[string(outcome)] != 1 {
		return false
	}
	if outcome == loop.Error {
		return reflect.DeepEqual(*tally, metrics.Tally{Trials: 1, Outcomes: tally.Outcomes})
	}
	var right metrics.Count
	if trial.Grade != grade.Ungraded {
		right.Observe(trial.Grade == grade.Right)
	}
	return len(tally.Grades) == 1 && tally.Grades[string(trial.Grade)] == 1 && tally.Right == right
}

func plausibleTally(t *metrics.Tally) bool {
	plausible := plausibleRates(t.RateCounts) && plausibleCounts(metrics.Count{K: t.PolicyOnly, N: 1}) &&
		plausibleCost(t.Cost) && plausibleCost(t.EscalationCost) && plausibleNumbers(t.Flags) && len(t.Retries) <= 2*config.MaxRetries &&
		plausibleNumbers(t.Losses) && plausibleCounts(slices.Collect(maps.Values(t.RightByOutcome))...)
	for _, retry := range t.Retries {
		plausible = plausible && plausibleCounts(retry.Healed) && plausibleCost(retry.Cost)
	}
	for _, tool := range t.Tools {
		if tool == nil {
			return false
		}
		plausible = plausible && plausibleRates(tool.RateCounts) && plausibleNumbers(tool.Recoveries)
		for _, field := range tool.Fields {
			plausible = plausible && plausibleRates(field)
		}
	}
	return plausible
}

func plausibleCounts(counts ...metrics.Count) bool {
	return !slices.ContainsFunc(counts, func(c metrics.Count) bool { return c.K < 0 || c.K > c.N || c.N > maxCount })
}

func plausibleRates(counts metrics.RateCounts) bool {
	for slot := range metrics.Slots {
		if count := counts.At(slot); count != nil && !plausibleCounts(*count) {
			return false
		}
	}
	return true
}

func plausibleNumbers(numbers map[string]int) bool {
	for _, n := range numbers {
		if n < 0 || n > maxCount {
			return false
		}
	}
	return true
}

func plausibleCost(c metrics.Cost) bool {
	amounts := []float64{float64(c.Replies), float64(c.PromptTokens), float64(c.CompletionTokens), c.LatencyMS}
	return slices.Min(amounts) >= 0 && slices.Max(amounts) <= maxCost
}
