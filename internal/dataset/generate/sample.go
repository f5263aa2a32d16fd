// Package generate makes cases for a user's tools. It samples valid arguments
// from a schema first and words a request for them second, so that what a case
// expects is known by construction.
package generate

import (
	"encoding/json"
	"fmt"
	"math"
	"math/rand/v2"
	"slices"
	"strconv"
	"time"

	"toolmend/internal/contract"
	"toolmend/internal/jsonval"
)

const (
	// maxTries is how many samples may fail the schema, or a rule, before a tool is given up.
	maxTries = 60
	// maxValues bounds one sample, whatever its schema asks for.
	maxValues = 200
	// maxOptionalDepth keeps optional members from following a recursive schema.
	maxOptionalDepth = 2
	maxOptional      = 3
)

// sampler draws plausible values from schemas.
type sampler struct {
	random *rand.Rand
	// now is the suite's clock, in its zone. Dates lie a little after it.
	now time.Time
	// last is the latest date of the current sample. Each lies after the one
	// before, since schemas list a start before its end.
	last time.Time
	// budget and patternBudget count down the values of a sample, and the steps of one pattern.
	budget, patternBudget int
	// optional is how many more optional members the current sample may take.
	optional int
	// fillers counts strings that nothing in the schema gave a meaning to.
	fillers int
	// relaxed is set once a quarter of the tries have failed. It allows more optional members.
	relaxed bool
}

func newSampler(seed uint64, now time.Time) *sampler {
	return &sampler{random: rand.New(rand.NewPCG(seed, 0)), now: now}
}

func pick[T any](s *sampler, choices []T) T { return choices[s.random.IntN(len(choices))] }

// arguments samples a valid call, with up to the given number of optional
// members. It falls back on the tool's own example.
func (s *sampler) arguments(tool *contract.Tool, optional int) (map[string]any, error) {
	var problem string
	for try := range maxTries {
		s.last, s.budget, s.optional = time.Time{}, maxValues, optional
		if s.relaxed = try >= maxTries/4; s.relaxed {
			// A union or a rule can need members that are not required on their own.
			s.optional = s.random.IntN(2 * maxOptional)
		}
		arguments := s.object(tool.Schema(), 0)
		issues := tool.ValidateValue(arguments)
		if len(issues) == 0 {
			return arguments, nil
		}
		problem = issues[0].Message
	}
	if example, ok := jsonval.Object(string(tool.Settings.Example)); ok && len(tool.ValidateValue(example)) == 0 {
		return example, nil
	}
	return nil, fmt.Errorf(`no valid arguments could be sampled for %s (%s): give the field "examples", or the tool a toolmend "example"`, tool.Name, problem)
}

func (s *sampler) value(name string, node *contract.Node, depth int) any {
	if s.budget--; s.budget < 0 {
		return nil
	}
	listed, _ := keyword[[]any](node, "examples")
	listed = slices.DeleteFunc(slices.Concat(listed, node.Enum()), func(value any) bool { return value == nil || !node.Accepts(value) })
	if len(listed) > 0 {
		return pick(s, listed)
	}
	types := node.Types()
	switch {
	case len(node.Properties()) > 0 && node.Allows("object"):
		return s.object(node, depth+1)
	case node.Allows("string"):
		return s.text(name, node)
	case node.Allows("integer"):
		return s.number(name, node)
	case slices.Contains(types, "boolean"):
		return s.random.IntN(2) == 0
	case slices.Contains(types, "array"):
		return s.array(name, node, depth+1)
	case slices.Contains(types, "object"):
		return s.object(node, depth+1)
	default:
		return nil
	}
}

func (s *sampler) object(node *contract.Node, depth int) map[string]any {
	names := node.Properties()
	chosen := map[string]bool{}
	for _, index := range s.random.Perm(len(names)) {
		if name := names[index]; s.optional > 0 && depth < maxOptionalDepth && !node.Required(name) {
			chosen[name] = true
			s.optional--
		}
	}
	object := map[string]any{}
	for _, name := range names {
		if !chosen[name] && !node.Required(name) {
			continue
		}
		fillers := s.fillers
		// A model might rightly question a meaningless word, so none is sent without need.
		if value := s.value(name, node.Property(name), depth); !chosen[name] || s.fillers == fillers || s.relaxed {
			object[name] = value
		}
	}
	return object
}

func (s *sampler) array(name string, node *contract.Node, depth int) []any {
	count := float64(1 + s.random.IntN(2))
	if depth > maxOptionalDepth {
		count = 0
	}
	if prefix, ok := keyword[[]any](node, "prefixItems"); ok {
		count = float64(len(prefix))
	}
	count = min(max(count, numberKeyword(node, "minItems", 0)), numberKeyword(node, "maxItems", maxValues), maxValues)
	items := []any{}
	for index := range int(count) {
		item := s.value(name, node.Item(index), depth)
		repeated := slices.ContainsFunc(items, func(other any) bool { return jsonval.Equal(item, other) })
		if !repeated || float64(index) < numberKeyword(node, "minItems", 0) {
			items = append(items, item)
		}
	}
	return items
}

func (s *sampler) number(name string, node *contract.Node) json.Number {
	low := max(numberKeyword(node, "minimum", math.Inf(-1)), numberKeyword(node, "exclusiveMinimum", math.Inf(-1)))
	high := min(numberKeyword(node, "maximum", math.Inf(1)), numberKeyword(node, "exclusiveMaximum", math.Inf(1)))
	from, to, step := typicalRange(name, s.now)
	if to <= low {
		from, to = low, low+to-from
	} else if from >= high {
		from, to = high-(to-from), high
	}
	from, to = max(from, low), min(to, high)
	if to-from < 2*step {
		step = 1
	}
	if to-from < 2 && node.Allows("number") {
		step = (to - from) / 10
	}
	step = numberKeyword(node, "multipleOf", step)
	value := from + s.random.Float64()*(to-from)
	if step > 0 {
		value = math.Round(value/step) * step
	}
	if math.IsInf(value, 0) || math.IsNaN(value) {
		return "0"
	}
	// Rounding to twelve digits removes floating-point noise, and adding zero turns -0 into 0.
	value, _ = strconv.ParseFloat(strconv.FormatFloat(value, 'g', 12, 64), 64)
	return json.Number(strconv.FormatFloat(value+0, 'f', -1, 64))
}

func keyword[T any](node *contract.Node, name string) (T, bool) {
	value, _ := node.Keyword(name)
	typed, ok := value.(T)
	return typed, ok
}

// numberKeyword reads a numeric keyword. Rounding is harmless: every sample is validated exactly.
func numberKeyword(node *contract.Node, name string, otherwise float64) float64 {
	number, _ := keyword[json.Number](node, name)
	if value, err := number.Float64(); err == nil {
		return value
	}
	return otherwise
}
