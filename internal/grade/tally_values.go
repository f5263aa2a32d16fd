package grade

import (
	"slices"

	"toolmend/internal/chat"
	"toolmend/internal/dataset"
	"toolmend/internal/loop"
	"toolmend/internal/metrics"
)

// A loss is why a trial is not right: a kind of miss, or one of these two.
const (
	// LossAnswer means that only the model's text missed, such as a question that it did not ask.
	LossAnswer = "answer"
	// LossUnknown means that the trial has no misses, since it was pruned before they were kept.
	LossUnknown = "unknown"
)

// Losses lists every loss, the gravest first.
var Losses = []string{
	string(MissInvented), string(MissNoCall), string(MissWrongTool), string(MissNotAccepted), string(MissExtraCall),
	string(MissMissing), string(MissWrongValue), string(MissExtra), LossAnswer, LossUnknown,
}

// SplitRight sets RightByOutcome and Losses in the tally of one trial, from its Right.
func SplitRight(tally *metrics.Tally, outcome loop.Outcome, misses []Miss) {
	if tally.Right.N > 0 {
		tally.RightByOutcome = map[string]metrics.Count{string(outcome): tally.Right}
	}
	if tally.Right.K == tally.Right.N {
		return
	}
	gravest := len(Losses) - 1
	for _, miss := range misses {
		loss := string(miss.Kind)
		if miss.Tool == "" && miss.Kind != MissNotAccepted {
			loss = LossAnswer
		}
		gravest = min(gravest, slices.Index(Losses, loss))
	}
	tally.Losses = map[string]int{Losses[gravest]: 1}
}

// expectedCalls counts the right rate of tools and fields.
func (c *counter) expectedCalls(calls []ExpectedResult) {
	for _, call := range calls {
		c.tool(call.Tool).Right.Observe(call.Right)
		for field, right := range call.Fields {
			if field != "" {
				c.field(call.Tool, field, func(counts *metrics.RateCounts) { counts.Right.Observe(right) })
			}
		}
	}
}

// doubts counts the first-attempt calls that were compared with the conversation.
func (c *counter) doubts(step loop.Step) {
	for _, call := range step.Attempts[0].Calls {
		if !call.Compared {
			continue
		}
		c.Doubted.Observe(len(call.Doubts) > 0)
		c.tool(call.Tool).Doubted.Observe(len(call.Doubts) > 0)
		doubted := map[string]bool{}
		for _, final := range call.Final() {
			for _, field := range fieldsOf(final, call.Open()) {
				doubted[field] = false
			}
		}
		for _, doubt := range call.Doubts {
			doubted[doubt.Field] = true
		}
		delete(doubted, "")
		for field, isDoubted := range doubted {
			c.field(call.Tool, field, func(counts *metrics.RateCounts) { counts.Doubted.Observe(isDoubted) })
		}
	}
}

// doubtsAgainstMisses grades the first attempt as it stood when it was doubted.
// A doubt that the loop then acted on would otherwise look like a false alarm.
func (c *counter) doubtsAgainstMisses(against *dataset.Case, step loop.Step) {
	var calls []chat.Call
	var origins []int
	first, doubted := step.Attempts[0].Calls, false
	for i, call := range first {
		doubted = doubted || len(call.Doubts) > 0
		finals := call.Final()
		if call.Readable && slices.Contains(call.Repairs, loop.RepairedFromWords) {
			finals = []chat.Call{{Name: call.Tool, Arguments: call.Sent.Arguments}}
		}
		for _, final := range finals {
			calls, origins = append(calls, final), append(origins, i)
		}
	}
	if !doubted {
		return
	}
	misses := map[int][]Miss{}
	for i, own := range ByCall(against, calls) {
		misses[origins[i]] = append(misses[origins[i]], own...)
	}
	for i, own := range misses {
		seen := map[string]bool{}
		for _, doubt := range first[i].Doubts {
			if seen[doubt.Field] {
				continue
			}
			seen[doubt.Field] = true
			wasMiss := slices.ContainsFunc(own, func(miss Miss) bool { return miss.Covers(doubt.Field) })
			c.DoubtWasMiss.Observe(wasMiss)
			c.tool(first[i].Tool).DoubtWasMiss.Observe(wasMiss)
			if doubt.Field != "" {
				c.field(first[i].Tool, doubt.Field, func(counts *metrics.RateCounts) { counts.DoubtWasMiss.Observe(wasMiss) })
			}
		}
	}
}
