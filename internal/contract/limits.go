package contract

import (
	"encoding/json"
	"fmt"
	"slices"
	"strconv"
	"strings"
	"time"

	"toolmend/internal/chat"
)

const (
	// maxExpansion bounds a schema with its references inlined, in subschemas.
	// Every bytesPerSchema of text and data counts as one more.
	maxExpansion   = 50_000
	bytesPerSchema = 100
	// maxSchemaDepth bounds nesting through references.
	maxSchemaDepth = 256
	// maxDigits bounds a number's digits and its exponent, which exact arithmetic expands.
	maxDigits = 1000
	// One call may apply baseSteps subschemas, and stepsPerValue more for each of its values.
	baseSteps     = 200_000
	stepsPerValue = 10
	// Backtracking patterns get patternTime for one value, and callPatternTime for one call.
	patternTime     = 250 * time.Millisecond
	callPatternTime = time.Second
)

// checkExpansion refuses references that multiply, or that loop without ever
// reaching a value. Whatever walks nodes afterwards relies on it.
func checkExpansion(root *Node, nodes []*Node) error {
	inPlace := expansion{sizes: map[*Node]int{}, children: (*Node).inPlace}
	for _, node := range nodes {
		if inPlace.size(node, 0) > maxExpansion {
			return errTooLarge
		}
		if inPlace.cycle != nil {
			return fmt.Errorf("%s: $ref leads back to itself without describing a value", inPlace.cycle.location)
		}
	}
	whole := expansion{sizes: map[*Node]int{}, children: (*Node).subschemas}
	if whole.size(root, 0) > maxExpansion {
		return errTooLarge
	}
	root.validator.recursive = whole.cycle != nil
	return nil
}

var errTooLarge = fmt.Errorf("parameters: too large: with each $ref inlined, the limit is %d subschemas, nested %d deep",
	maxExpansion, maxSchemaDepth)

// expansion measures an inlined schema without building it.
type expansion struct {
	children func(*Node) []*Node
	// sizes holds 0 for a node that is being measured.
	sizes map[*Node]int
	cycle *Node
}

func (e *expansion) size(node *Node, depth int) int {
	if size, seen := e.sizes[node]; seen {
		if size == 0 {
			e.cycle = node
		}
		return size
	}
	if depth > maxSchemaDepth {
		return maxExpansion + 1
	}
	e.sizes[node] = 0
	size := node.weight()
	for _, child := range e.children(node) {
		size = min(size+e.size(child, depth+1), maxExpansion+1)
	}
	e.sizes[node] = size
	return size
}

// weight is what one copy of a node counts, apart from its subschemas.
func (n *Node) weight() int { return 1 + dataSize(n.keywords)/bytesPerSchema }

func dataSize(value any) int {
	size := 1 + len(as[string](value)) + len(as[json.Number](value))
	for key, member := range as[*object](value).all() {
		size += len(key) + dataSize(member)
	}
	for _, item := range as[[]any](value) {
		size += dataSize(item)
	}
	return size
}

// oversized says whether a number is past maxDigits.
func oversized(number json.Number) bool {
	if len(number) > maxDigits {
		return true
	}
	i := strings.IndexAny(string(number), "eE")
	if i < 0 {
		return false
	}
	exponent, err := strconv.Atoi(string(number[i+1:]))
	return err != nil || exponent > maxDigits || exponent < -maxDigits
}

// countValues counts the values of a tree, and says whether any number is oversized.
func countValues(value any) (count int, hasOversized bool) {
	add := func(child any) {
		n, found := countValues(child)
		count, hasOversized = count+n, hasOversized || found
	}
	switch value := value.(type) {
	case map[string]any:
		for _, member := range value {
			add(member)
		}
	case []any:
		for _, item := range value {
			add(item)
		}
	case *object:
		return countValues(value.values)
	case json.Number:
		hasOversized = oversized(value)
	}
	return count + 1, hasOversized
}

// withoutOversized copies a tree with 0 for each oversized number, and reports those.
func withoutOversized(value any, at path, faults *[]fault) any {
	switch value := value.(type) {
	case map[string]any:
		members := make(map[string]any, len(value))
		for key, member := range value {
			members[key] = withoutOversized(member, at.with(key), faults)
		}
		return members
	case []any:
		items := slices.Clone(value)
		for i, item := range value {
			items[i] = withoutOversized(item, at.with(i), faults)
		}
		return items
	case json.Number:
		if oversized(value) {
			want := fmt.Sprintf("expected a number of at most %d digits", maxDigits)
			*faults = append(*faults, fault{at: at, kind: chat.KindRange, got: got(value), want: want, final: true})
			return json.Number("0")
		}
	}
	return value
}

// deductSteps takes from steps what validating a value will cost, and stops below
// zero. The library has no such limit, and tries every branch of a union, so a
// recursive one costs exponential time in the depth of the value.
func (n *Node) deductSteps(value any, steps *int) {
	if n == nil || *steps < 0 {
		return
	}
	*steps--
	for _, same := range n.sameValue {
		same.deductSteps(value, steps)
	}
	for _, target := range n.dynamicTargets {
		target.deductSteps(value, steps)
	}
	switch value := value.(type) {
	case map[string]any:
		patterned := nodesOf(n.keywords.get("patternProperties"))
		for key, member := range value {
			n.ownMember(key).deductSteps(member, steps)
			for _, node := range patterned {
				node.deductSteps(member, steps)
			}
			n.child("unevaluatedProperties").deductSteps(member, steps)
		}
	case []any:
		for i, item := range value {
			n.ownItem(i).deductSteps(item, steps)
			n.child("contains").deductSteps(item, steps)
			n.child("unevaluatedItems").deductSteps(item, steps)
		}
	}
}
