package ground

import (
	"regexp"
	"slices"
	"strings"

	"toolmend/internal/jsonval"
	"toolmend/internal/loop/ground/english"
)

// evidence is what the conversation says about one field.
type evidence struct {
	// traced means that the field's value was found. Tolerated means that it may
	// follow from what was said, in a way that cannot be checked.
	traced, tolerated bool
	readings          []Reading
	// stated means that the user gave a value for this very field. Otherwise
	// readings are only things said that might fit it.
	stated bool
	// sure means that there is nothing else that the user could have meant.
	sure bool
}

// add lists a reading, unless its value is listed already.
func (e *evidence) add(value any, t *turn, words english.Span) {
	if !slices.ContainsFunc(e.readings, func(r Reading) bool { return jsonval.Equal(r.Value, value) }) {
		e.readings = append(e.readings, Reading{Value: value, Said: t.Quote(words), turn: t})
	}
}

// keepLatest lets a later turn correct an earlier one. A value that only the
// earlier turn gives is doubted, but stays among the readings for the model to choose from.
func (e *evidence) keepLatest(value any) {
	if !e.stated {
		return
	}
	latest := e.readings[0].turn
	earlier := slices.IndexFunc(e.readings, func(r Reading) bool { return r.turn != latest })
	if earlier < 0 {
		return
	}
	if i := slices.IndexFunc(e.readings, func(r Reading) bool { return jsonval.Equal(r.Value, value) }); i >= earlier && value != nil {
		e.traced = false
	} else {
		e.readings = e.readings[:earlier]
	}
}

// evidence gathers what the conversation says about a field.
func (k *checker) evidence(f *field) evidence {
	if value, ok := f.value.(string); ok && k.isPlaceholder(f, value) {
		// What was said is the same as for a field that is not filled.
		f.value = nil
		e := k.evidence(f)
		f.value = value
		e.sure = e.sure || !f.required && !e.stated
		e.tolerated = e.tolerated && f.required && f.kind != composed
		return e
	}
	e := k.evidenceByKind(f)
	if f.value != nil && e.stated && !f.isValid() {
		e.traced, e.tolerated = false, false
	}
	if len(e.readings) < 2 {
		return e
	}
	isOnlyOne := len(f.others(f.kind)) == 0 || f.kind == numberKind || f.kind == placeKind && f.placeSide() != neither
	if isOnlyOne && !k.inBatch && !f.inList && !f.wantsList {
		e.keepLatest(f.value)
	}
	return e
}

func (k *checker) evidenceByKind(f *field) evidence {
	switch f.kind {
	case dateKind:
		return k.dateEvidence(f)
	case timeKind:
		return k.timeEvidence(f)
	case dateTimeKind:
		return k.dateTimeEvidence(f)
	case numberKind:
		return k.numberEvidence(f)
	case enumKind:
		return k.enumEvidence(f)
	case flagKind:
		return k.flagEvidence(f)
	case idKind:
		return k.idEvidence(f)
	case placeKind:
		return k.placeEvidence(f)
	case nameKind, wordKind:
		return k.wordEvidence(f)
	case composed:
		return evidence{tolerated: true, traced: f.value != nil && f.required && k.mostlySaid(show(f.value))}
	}
	return evidence{tolerated: true}
}

var (
	placeholderWords = []string{
		"", "unknown", "tbd", "todo", "n/a", "null", "nil", "undefined", "string", "placeholder", "unspecified",
		"not said", "not specified", "not provided",
	}
	placeholderShape = regexp.MustCompile(`^(?:xxx+|[?.-]+|<[\w ]+>|\{+[\w ]+\}+)$`)
)

// isPlaceholder is true of text that a model writes for lack of a value.
func (k *checker) isPlaceholder(f *field, value string) bool {
	lower := strings.ToLower(strings.TrimSpace(value))
	return (slices.Contains(placeholderWords, lower) || placeholderShape.MatchString(lower)) &&
		!f.isDefault(value) && !slices.Contains(f.node.Enum(), f.value) && (lower == "" || !HoldsWhole(k.text, lower))
}
