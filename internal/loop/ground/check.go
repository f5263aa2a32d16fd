package ground

import (
	"fmt"
	"slices"
	"strings"

	"toolmend/internal/chat"
	"toolmend/internal/contract"
	"toolmend/internal/jsonval"
	"toolmend/internal/loop/ground/english"
)

// Reading is a value that the conversation gives for a field.
type Reading struct {
	Value any
	// Said quotes the words that give it.
	Said string
	turn *turn
	// chance marks a mere uncommon word, which nothing ties to the field.
	chance bool
}

// Finding is a field whose value, or lack of one, the conversation does not bear out.
type Finding struct {
	chat.Doubt
	// Label is the field's name in plain words, and Description the schema's.
	Label, Description string
	// Value is nil if the field is not filled.
	Value    any
	Required bool
	// Readings are the valid values that the user may have meant, likeliest first.
	Readings []Reading
	// Sure means that Readings can be acted on without the model: there is
	// exactly one, or there is none because the user gave no such value.
	Sure bool
}

// IsDoubt is false for a required field that is missing from both the call
// and the conversation. That is an issue, but no value is in doubt.
func (f Finding) IsDoubt() bool { return f.Kind != "" }

// Values lists the values of Readings.
func (f Finding) Values() []any {
	var values []any
	for _, reading := range f.Readings {
		values = append(values, reading.Value)
	}
	return values
}

// Result is what the check made of one call.
type Result struct {
	// Compared is false if the conversation could not be read.
	Compared bool
	Findings []Finding
	// Untraced lists the required fields whose values were not positively found
	// in the conversation. Lack of a doubt is less than that.
	Untraced []string
}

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
	if !e.stated || len(e.readings) < 2 {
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

// maxReadings bounds the candidates that are put to a model.
const maxReadings = 8

// checker compares one call with a conversation.
type checker struct {
	*Conversation
	tool *contract.Tool
	// inBatch is true if the reply has other calls, for which some of the words may be
	// meant, and several if it has others to the same tool.
	inBatch, several bool
	fields           []*field
	// vocabulary holds the stems of the tool's name and description and of its fields' names.
	vocabulary english.Set
	// topic holds the stems of the tool's name alone.
	topic      []string
	phraseList []phrase
	phrased    bool
	// claimants holds the fields whose values account for each phrase.
	claimants map[phrase][]*field
}

func (c *Conversation) checker(tool *contract.Tool, arguments map[string]any) *checker {
	k := &checker{Conversation: c, tool: tool, vocabulary: english.Set{}}
	k.fields = fieldsOf(jsonval.Place{}, tool.Schema(), arguments, false)
	words := english.Words(tool.Name + " " + tool.Description)
	for _, f := range k.fields {
		words = append(words, f.words...)
		if f.kind == wordKind {
			about, _ := f.splitDescription()
			words = append(words, english.Words(about)...)
		}
	}
	k.topic = stemsOf(english.Words(tool.Name))
	for _, stem := range stemsOf(words) {
		k.vocabulary[stem] = true
	}
	return k
}

// Check compares a call's arguments with the conversation. Batch names the tool
// of each call of the reply, this one included.
func (c *Conversation) Check(tool *contract.Tool, arguments map[string]any, batch []string) Result {
	k := c.checker(tool, arguments)
	first := slices.Index(batch, tool.Name)
	k.several, k.inBatch = first >= 0 && slices.Contains(batch[first+1:], tool.Name), len(batch) > 1
	result := Result{Compared: c.readable(k.vocabulary)}
	for _, f := range k.fields {
		var e evidence
		if result.Compared {
			e = k.evidence(f)
			if finding, ok := k.finding(f, e); ok {
				result.Findings = append(result.Findings, finding)
			}
		}
		if f.required && !e.traced && (f.value == nil || !f.isDefault(f.value)) {
			result.Untraced = append(result.Untraced, f.Field)
		}
	}
	return result
}

// evidence gathers what the conversation says about a field.
func (k *checker) evidence(f *field) evidence {
	if value, ok := f.value.(string); ok && isPlaceholder(value) && !f.isDefault(value) && (value == "" || !HoldsWhole(k.text, strings.ToLower(value))) && !slices.Contains(f.node.Enum(), f.value) {
		// What was said is the same as for a field that is not filled.
		f.value = nil
		e := k.evidence(f)
		f.value = value
		e.sure = e.sure || !f.required && !e.stated
		e.tolerated = e.tolerated && f.required && f.kind != composed
		return e
	}
	e := k.evidenceByKind(f)
	if f.value != nil && e.stated && !f.node.Accepts(f.value) {
		e.traced, e.tolerated = false, false
	}
	if !k.inBatch && !f.inList && !f.wantsList && len(f.others(f.kind)) == 0 || f.kind == placeKind && f.placeSide() != neither && !k.inBatch {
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
		return evidence{tolerated: true, traced: f.value != nil && k.mostlySaid(show(f.value))}
	}
	return evidence{tolerated: true}
}

var placeholders = english.NewSet("unknown tbd todo n/a null nil undefined string placeholder unspecified xxx ? ... -")

func isPlaceholder(value string) bool {
	value = strings.ToLower(strings.TrimSpace(value))
	bracketed := len(value) > 2 && len(value) < 40 && strings.Contains("<> {}", value[:1]+value[len(value)-1:]) && !strings.ContainsAny(value, `"/:`)
	return value == "" || placeholders[value] || bracketed || value == "not said" || value == "not specified" || value == "not provided"
}

func (k *checker) finding(f *field, e evidence) (Finding, bool) {
	if e.traced || e.tolerated {
		return Finding{}, false
	}
	said := ""
	if len(e.readings) > 0 {
		said = e.readings[0].Said
	}
	count := len(e.readings)
	readings := slices.DeleteFunc(e.readings, func(r Reading) bool { return r.Value == nil || !f.node.Accepts(r.Value) })
	finding := Finding{
		Doubt: chat.Doubt{Tool: k.tool.Name, Field: f.Field, Pointer: f.Pointer},
		Label: strings.Join(f.words, " "), Description: strings.TrimSpace(f.description), Value: f.value, Required: f.required,
		Readings: readings[:min(len(readings), maxReadings)],
		Sure:     e.sure && (len(readings) == 0 || count == 1 && e.stated && (!f.inList || f.kind == idKind) && !f.wantsList),
	}
	if f.wantsList {
		finding.Readings = nil
		finding.Sure = finding.Sure && count == 0
	}
	got := fmt.Sprintf("%s: got %.80s", f.Field, jsonval.Encode(f.value))
	switch {
	case f.value == nil && e.stated && len(readings) > 0:
		if !f.required && (k.several || f.wantsList || slices.ContainsFunc(readings, func(r Reading) bool { return f.isDefault(r.Value) })) {
			return Finding{}, false
		}
		finding.Sure = finding.Sure && (f.required || !k.inBatch)
		finding.Kind, finding.Message = chat.Omitted, fmt.Sprintf("%s: left out, but the user said %.80q", f.Field, said)
	case f.value == nil:
		return finding, f.required
	case e.stated:
		finding.Kind, finding.Message = chat.Contradicted, fmt.Sprintf("%s, but the user said %.80q", got, said)
	case f.isDefault(f.value):
		return Finding{}, false
	default:
		finding.Kind, finding.Message = chat.Unsupported, got+", which nothing in the conversation gives"
	}
	// A value may be worked out from a tool's result, or from what an earlier call was given.
	finding.Sure = finding.Sure && (!k.hasResults || e.stated || f.kind == idKind)
	return finding, true
}
