package grade

import (
	"fmt"
	"slices"
	"strings"

	"toolmend/internal/chat"
	"toolmend/internal/dataset"
	"toolmend/internal/dataset/match"
	"toolmend/internal/jsonval"
)

// missedCalls says how calls fail to match the expected ones one to one, in any order.
func missedCalls(c *dataset.Case, calls []chat.Call) string {
	expected := c.Expect.Calls
	if len(calls) != len(expected) {
		return fmt.Sprintf("calls that got through: %d, expected %d", len(calls), len(expected))
	}
	sent := make([]match.Arguments, len(calls))
	for i, call := range calls {
		sent[i] = c.Arguments(call)
	}
	fits := make([][]int, len(expected))
	reasons := make([]string, len(expected))
	for i, want := range expected {
		wanted, _ := jsonval.Object(string(want.Arguments))
		var fewest []string
		for j, call := range calls {
			if call.Name != want.Name || sent[j].Sent == nil {
				continue
			}
			if misses := sent[j].Misses(wanted); len(misses) == 0 {
				fits[i] = append(fits[i], j)
			} else if fewest == nil || len(misses) < len(fewest) {
				fewest = misses
			}
		}
		reasons[i] = "no call matches the expected one to " + want.Name
		if fewest != nil {
			reasons[i] = want.Name + " has the wrong " + strings.Join(fewest, ", ")
		}
	}
	if i := firstUnmatched(fits, len(calls)); i >= 0 {
		return reasons[i]
	}
	return ""
}

// firstUnmatched looks for a full matching by augmenting paths, since a greedy
// pass can spend a call on a loose expectation that a strict one needed. It
// returns an expectation that is left over, or -1.
func firstUnmatched(fits [][]int, calls int) int {
	holder := slices.Repeat([]int{-1}, calls)
	var assign func(want int, tried []bool) bool
	assign = func(want int, tried []bool) bool {
		for _, call := range fits[want] {
			if tried[call] {
				continue
			}
			tried[call] = true
			if holder[call] < 0 || assign(holder[call], tried) {
				holder[call] = want
				return true
			}
		}
		return false
	}
	for want := range fits {
		if !assign(want, make([]bool, calls)) {
			return want
		}
	}
	return -1
}
