package grade

import (
	"slices"

	"toolmend/internal/chat"
	"toolmend/internal/dataset"
	"toolmend/internal/dataset/match"
	"toolmend/internal/jsonval"
)

// ExpectedResult is what became of one expected call.
type ExpectedResult struct {
	Tool string
	// Chosen is the tool whose call got through in its place, or empty if none did.
	Chosen string
	// Right means that a call matched it with every argument right.
	Right bool
	// Fields has each field that was judged, and whether it was right. It is
	// empty unless Chosen is Tool.
	Fields map[string]bool
}

// pairedCalls is a reply's calls, each paired with at most one expected call.
type pairedCalls struct {
	c      *dataset.Case
	expect dataset.Expect
	calls  []chat.Call
	// compared is indexed by expected call, then by call. It is nil where the tools differ.
	compared [][]*match.Comparison
	*match.Pairing
}

// pairCalls pairs calls in any order: first those that match, then those to
// the expected tool that differ least, and last those to another tool.
// Required calls go before optional ones, and only they are paired with another tool.
func pairCalls(c *dataset.Case, expect dataset.Expect, r reply) pairedCalls {
	p := pairedCalls{c: c, expect: expect, calls: r.calls, compared: compareAll(c, expect.Calls, r.calls, r.rule < ruleJudgesUnlisted)}
	p.Pairing = match.NewPairing(len(expect.Calls), len(r.calls), func(want, call int) bool { return p.distance(want, call) == 0 })
	assign := func(optional bool) (unpaired []int) {
		for want, call := range expect.Calls {
			if call.Optional == optional && !p.Assign(want) {
				unpaired = append(unpaired, want)
			}
		}
		return unpaired
	}
	required, optional := assign(false), assign(true)
	required = p.pairNearest(required)
	p.pairNearest(optional)
	for _, want := range required {
		if call := slices.Index(p.Partner, -1); call >= 0 {
			p.Partner[call] = want
		}
	}
	return p
}

func compareAll(c *dataset.Case, expected []dataset.ExpectedCall, calls []chat.Call, allowUnlisted bool) [][]*match.Comparison {
	sent := make([]match.Arguments, len(calls))
	for i, call := range calls {
		sent[i] = c.Arguments(call)
		sent[i].AllowUnlisted = allowUnlisted
	}
	compared := make([][]*match.Comparison, len(expected))
	for i, want := range expected {
		compared[i] = make([]*match.Comparison, len(calls))
		wanted := want.Wanted()
		for j, call := range calls {
			if call.Name != want.Name {
				continue
			}
			comparison := match.Comparison{Differences: []match.Difference{{Expected: wanted, Actual: call.Arguments}}}
			if sent[j].Sent != nil {
				comparison = sent[j].Compare(wanted)
			}
			compared[i][j] = &comparison
		}
	}
	return compared
}

// distance counts a call's differences from an expected one. It is -1 for another tool.
func (p pairedCalls) distance(want, call int) int {
	if p.compared[want][call] == nil {
		return -1
	}
	return len(p.compared[want][call].Differences)
}

// pairNearest pairs expected calls with free calls to the same tool, the
// closest pair first. It returns those that are left.
func (p pairedCalls) pairNearest(unpaired []int) []int {
	type pair struct{ want, call int }
	var pairs []pair
	for _, want := range unpaired {
		for call := range p.calls {
			if p.distance(want, call) >= 0 {
				pairs = append(pairs, pair{want, call})
			}
		}
	}
	slices.SortStableFunc(pairs, func(a, b pair) int { return p.distance(a.want, a.call) - p.distance(b.want, b.call) })
	for _, pair := range pairs {
		if p.Partner[pair.call] < 0 && !slices.Contains(p.Partner, pair.want) {
			p.Partner[pair.call] = pair.want
		}
	}
	return slices.DeleteFunc(unpaired, func(want int) bool { return slices.Contains(p.Partner, want) })
}

// missesOf lists the misses of one call.
func (p pairedCalls) missesOf(call int) []Miss {
	sent, want := p.calls[call], p.Partner[call]
	switch {
	case want < 0 && p.expect.Ask.Expected:
		return []Miss{unexpectedCall(sent, MissInvented)}
	case want < 0 && (judgesCalls(p.expect) || slices.Contains(p.expect.NeverCalls, sent.Name)):
		return []Miss{unexpectedCall(sent, MissExtraCall)}
	case want < 0:
		return nil
	case p.compared[want][call] == nil:
		name := p.expect.Calls[want].Name
		return []Miss{{Tool: name, Kind: MissWrongTool, Expected: name, Actual: cut(sent.Name, maxValueLength)}}
	}
	var misses []Miss
	differences := p.compared[want][call].Differences
	for _, difference := range differences {
		misses = append(misses, wrongValue{difference, differences, p.c.Tools.Lookup(sent.Name), p.c.Zone()}.miss(sent.Name))
	}
	return misses
}

// placesOf is missesOf without the values and patterns of wrong arguments, which cost the most to find.
func (p pairedCalls) placesOf(call int) []Miss {
	want := p.Partner[call]
	if want < 0 || p.compared[want][call] == nil {
		return p.missesOf(call)
	}
	var misses []Miss
	for _, difference := range p.compared[want][call].Differences {
		misses = append(misses, Miss{Tool: p.calls[call].Name, Field: cut(difference.Field, maxValueLength)})
	}
	return misses
}

func (w wrongValue) miss(tool string) Miss {
	miss := Miss{Tool: tool, Field: cut(w.Field, maxValueLength)}
	if w.Kind != match.Extra {
		miss.Expected = cut(match.Describe(w.Expected, w.schema(w.Field)), maxValueLength)
	}
	if w.Kind != match.Missing {
		miss.Actual = cut(jsonval.Encode(w.Actual), maxValueLength)
	}
	switch w.Kind {
	case match.Missing:
		miss.Kind = MissMissing
		if fallback, _ := w.schema(w.Field).Keyword("default"); fallback != nil {
			miss.Pattern, miss.Detail = PatternDefault, "the default is "+cut(jsonval.Encode(fallback), maxValueLength)
		}
	case match.Extra:
		miss.Kind = MissExtra
	case match.WrongValue:
		miss.Kind = MissWrongValue
		miss.Pattern, miss.Detail = w.pattern()
	}
	return miss
}

func unexpectedCall(call chat.Call, kind MissKind) Miss {
	arguments := call.Arguments
	if object, ok := jsonval.Object(arguments); ok {
		arguments = jsonval.Encode(object)
	}
	return Miss{Tool: call.Name, Kind: kind, Actual: cut(arguments, maxValueLength)}
}

// result lists the misses in the order of the expected calls, then the extra
// calls. Rejected is the last call that the loop did not let through, if any.
func (p pairedCalls) result(rejected *Miss) Result {
	var result Result
	for want, expected := range p.expect.Calls {
		outcome := ExpectedResult{Tool: expected.Name}
		if call := slices.Index(p.Partner, want); call >= 0 {
			outcome.Chosen, outcome.Right = p.calls[call].Name, p.distance(want, call) == 0
			if compared := p.compared[want][call]; compared != nil {
				outcome.Fields = compared.Fields
			}
			result.Misses = append(result.Misses, p.missesOf(call)...)
		} else if expected.Optional {
			continue
		} else {
			result.Misses = append(result.Misses, p.absentCall(expected, rejected))
		}
		result.Calls = append(result.Calls, outcome)
	}
	for call, want := range p.Partner {
		if want < 0 {
			result.Misses = append(result.Misses, p.missesOf(call)...)
		}
	}
	return result
}

func (p pairedCalls) absentCall(expected dataset.ExpectedCall, rejected *Miss) Miss {
	arguments := match.Describe(expected.Wanted(), wrongValue{tool: p.c.Tools.Lookup(expected.Name)}.schema(""))
	miss := Miss{Tool: expected.Name, Kind: MissNoCall, Expected: cut(arguments, maxValueLength)}
	if rejected != nil {
		miss.Kind, miss.Actual = MissNotAccepted, rejected.Actual
	} else if !p.c.RunThrough && slices.ContainsFunc(p.Partner, func(want int) bool { return want >= 0 && p.expect.Calls[want].Optional }) {
		miss.Detail = `the trial ended with an optional call: "run_through" lets the model go on`
	}
	return miss
}
