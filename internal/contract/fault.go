package contract

import (
	"cmp"
	"slices"
	"strconv"
	"strings"

	"toolmend/internal/chat"
	"toolmend/internal/jsonval"
)

// path leads to a value by keys (string) and indexes (int).
type path []any

func (p path) with(step any) path { return append(slices.Clip(p), step) }

func (p path) within(outer path) bool {
	return len(p) >= len(outer) && slices.Equal(p[:len(outer)], outer)
}

func (p path) place() jsonval.Place {
	var place jsonval.Place
	for _, step := range p {
		if index, ok := step.(int); ok {
			place = place.Index(index)
		} else {
			place = place.Key(as[string](step))
		}
	}
	return place
}

// String names the value for a model: items[1].qty.
func (p path) String() string {
	var label strings.Builder
	for _, step := range p {
		if index, ok := step.(int); ok {
			label.WriteString("[" + strconv.Itoa(index) + "]")
		} else {
			label.WriteString("." + cmp.Or(clip(as[string](step), maxShown), `""`))
		}
	}
	return cmp.Or(strings.TrimPrefix(label.String(), "."), "arguments")
}

// fault is an issue in the making.
type fault struct {
	at      path
	kind    chat.Kind
	keyword string
	// got says what was sent, and want what to send.
	got, want string
	// authored marks a want that the tool's author wrote.
	authored bool
	// final marks a fault that makes any other at or below its place beside the point.
	final bool
}

func (f fault) issue(tool string) chat.Issue {
	message := f.at.String() + ": "
	switch {
	case f.got == "":
	case f.authored:
		message += f.got + "; "
	default:
		message += f.got + ", "
	}
	place := f.at.place()
	if f.kind == chat.KindRule {
		// A rule blames every item alike, so its place is the array.
		place.Pointer, _, _ = strings.Cut(place.Pointer, "[]")
	}
	return chat.Issue{
		Tool: tool, Field: place.Field, Pointer: place.Pointer,
		Kind: f.kind, Keyword: f.keyword, Message: oneLine(message + f.want),
	}
}

// kindOrder ranks the faults of one value.
var kindOrder = []chat.Kind{
	chat.KindUnknownField, chat.KindMissing, chat.KindType, chat.KindEnum, chat.KindFormat,
	chat.KindPattern, chat.KindRange, chat.KindLength, chat.KindOther,
}

// sortFaults sorts faults into the schema's order, and drops those that another
// makes redundant.
func (n *Node) sortFaults(faults []fault) []fault {
	precedence := func(f fault) int {
		if f.final {
			return -1
		}
		return slices.Index(kindOrder, f.kind)
	}
	slices.SortFunc(faults, func(a, b fault) int {
		if order := n.comparePaths(a.at, b.at); order != 0 {
			return order
		}
		return cmp.Or(precedence(a)-precedence(b), cmp.Compare(a.keyword, b.keyword), cmp.Compare(a.want, b.want))
	})
	var kept []fault
	for _, f := range faults {
		if len(kept) == 0 || !kept[len(kept)-1].covers(f) {
			kept = append(kept, f)
		}
	}
	return kept
}

func (f fault) covers(next fault) bool {
	if f.final || f.kind == chat.KindType || f.kind == chat.KindUnknownField || f.kind == chat.KindMissing {
		return next.at.within(f.at)
	}
	return slices.Equal(f.at, next.at) &&
		(f.kind == chat.KindFormat && next.kind == chat.KindPattern || f.kind == next.kind && f.want == next.want)
}

func (n *Node) comparePaths(a, b path) int {
	for i := range min(len(a), len(b)) {
		index, isIndex := a[i].(int)
		key := as[string](a[i])
		switch {
		case a[i] == b[i] && isIndex:
			n = n.Item(index)
		case a[i] == b[i]:
			n = n.Member(key)
		case isIndex:
			return index - as[int](b[i])
		default:
			other := as[string](b[i])
			return cmp.Or(n.position(key)-n.position(other), cmp.Compare(key, other))
		}
	}
	return len(a) - len(b)
}

// applyErrorMessage applies the node's errorMessage, in the manner of ajv-errors. The
// first own faults are the node's own, and the rest its subschemas'.
func (n *Node) applyErrorMessage(faults []fault, own int, at path) {
	declared := n.keywords.get("errorMessage")
	if declared == nil {
		return
	}
	messages := as[*object](declared)
	for i := range faults {
		f := &faults[i]
		var message, member string
		if len(f.at) > len(at) {
			key := as[string](f.at[len(at)])
			member = messages.object("properties").text(key)
			if index, ok := f.at[len(at)].(int); ok && index < len(messages.list("items")) {
				member = as[string](messages.list("items")[index])
			}
			if i < own {
				message = messages.object(f.keyword).text(key)
			}
		}
		if i < own || len(f.at) == len(at) {
			message = cmp.Or(message, messages.text(f.keyword))
		}
		if message = cmp.Or(message, member, messages.text("_"), as[string](declared)); message != "" && !f.authored {
			f.want, f.authored = message, true
		}
	}
}
