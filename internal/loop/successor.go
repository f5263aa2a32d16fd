package loop

import (
	"slices"
	"strings"

	"toolmend/internal/chat"
	"toolmend/internal/jsonval"
	"toolmend/internal/loop/repair"
)

// matching pairs a retry's calls with the first attempt's.
type matching struct {
	// latest holds the newest version of each first-attempt call.
	latest []repair.Call
	retry  []repair.Call
	// origin gives, for each of retry, its index in latest, or -1.
	origin []int
	taken  []bool
}

// latestVersions gives each first-attempt call as its last successor has it.
// A successor that names no tool says nothing new about the call.
func (s Step) latestVersions() []repair.Call {
	latest := slices.Clone(s.Attempts[0].Calls)
	for _, attempt := range s.Attempts[1:] {
		for i, origin := range attempt.Succeeds {
			if origin >= 0 && attempt.Calls[i].Tool != chat.UnknownTool {
				latest[origin] = attempt.Calls[i]
			}
		}
	}
	return latest
}

func (s Step) matchSuccessors(retry []repair.Call) []int {
	m := matching{latest: s.latestVersions(), retry: retry, origin: slices.Repeat([]int{-1}, len(retry))}
	m.taken = make([]bool, len(m.latest))

	// A valid call that is only repeated is paired with itself, and never with a
	// failed call to the same tool: leaving the bad call out is not healing.
	m.pairInOrder(func(i, j int) bool { return len(m.latest[i].Open()) == 0 && sameCall(m.latest[i], retry[j]) })
	for _, call := range retry {
		if call.Tool != chat.UnknownTool {
			m.pairTool(call.Tool)
		}
	}
	m.pairInOrder(func(i, j int) bool {
		return namedNoTool(s.Attempts[0].Calls[i]) && retry[j].Tool != chat.UnknownTool && !m.repeatsPassing(j)
	})
	return m.origin
}

func (m *matching) pair(i, j int) { m.taken[i], m.origin[j] = true, i }

func (m *matching) pairInOrder(fits func(i, j int) bool) {
	for i := range m.latest {
		for j := 0; j < len(m.retry) && !m.taken[i]; j++ {
			if m.origin[j] < 0 && fits(i, j) {
				m.pair(i, j)
			}
		}
	}
}

// pairTool pairs one tool's calls in order. Where the retry has fewer of them,
// order cannot say which were left out, so each takes the call most like it.
func (m *matching) pairTool(tool string) {
	var earlier, later []int
	for i, call := range m.latest {
		if call.Tool == tool && !m.taken[i] {
			earlier = append(earlier, i)
		}
	}
	for j, call := range m.retry {
		if call.Tool == tool && m.origin[j] < 0 && !m.repeatsPassing(j) {
			later = append(later, j)
		}
	}
	for n, j := range later {
		if len(earlier) == 0 {
			return
		}
		best := 0
		for k := 1; k <= len(earlier)-(len(later)-n); k++ {
			if similarity(m.latest[earlier[k]], m.retry[j]) > similarity(m.latest[earlier[best]], m.retry[j]) {
				best = k
			}
		}
		m.pair(earlier[best], j)
		earlier = earlier[best+1:]
	}
}

// repeatsPassing reports whether a retry's call only repeats a valid one, and so corrects nothing.
func (m *matching) repeatsPassing(j int) bool {
	return slices.ContainsFunc(m.latest, func(call repair.Call) bool {
		return len(call.Open()) == 0 && sameCall(call, m.retry[j])
	})
}

// similarity counts shared values. A failed call wins a tie, as it was the one asked for.
func similarity(earlier, later repair.Call) int {
	score := 0
	if len(earlier.Open()) > 0 {
		score++
	}
	values := jsonval.Leaves(arguments(later))
	for pointer, value := range jsonval.Leaves(arguments(earlier)) {
		if other, ok := values[pointer]; ok && jsonval.Equal(value, other) {
			score += 2
		}
	}
	return score
}

func namedNoTool(call repair.Call) bool {
	return call.Tool == chat.UnknownTool || !call.Valid() && call.Issues[0].Kind == chat.KindUnknownTool
}

// arguments are a call's arguments after any repair, or nil if they do not parse.
func arguments(call repair.Call) map[string]any {
	object, _ := jsonval.Object(call.Final()[0].Arguments)
	return object
}

func sameCall(a, b repair.Call) bool {
	return slices.EqualFunc(a.Final(), b.Final(), func(a, b chat.Call) bool {
		if a.Name != b.Name {
			return false
		}
		if strings.TrimSpace(a.Arguments) == strings.TrimSpace(b.Arguments) {
			return true
		}
		first, firstParses := jsonval.Object(a.Arguments)
		second, secondParses := jsonval.Object(b.Arguments)
		return firstParses && secondParses && jsonval.Equal(first, second)
	})
}
