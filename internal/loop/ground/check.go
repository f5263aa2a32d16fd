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
	// weak marks a reading that is only an uncommon word, with nothing to tie it to the field.
	weak bool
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
	// MayBeDerived means that the value may have been worked out from a tool's result.
	MayBeDerived bool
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
	// in the conversation. A field can be untraced without being doubted.
	Untraced []string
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
	topic []string
	// phraseList is filled in, with claimants, when phrases are first needed.
	phraseList []phrase
	// capitals holds the turns in which the user wrote a name with a capital.
	capitals map[*turn]bool
	// claimants holds the fields whose values account for each phrase.
	claimants map[phrase][]*field
}

var cachedStems = memoize(512, func(text string) []string { return stemsOf(english.Words(text)) })

func (c *Conversation) checker(call Call) *checker {
	tool := call.Tool
	k := &checker{Conversation: c, tool: tool, vocabulary: make(english.Set, 32)}
	first := slices.Index(call.Batch, tool.Name)
	k.several, k.inBatch = first >= 0 && slices.Contains(call.Batch[first+1:], tool.Name), len(call.Batch) > 1
	k.fields = fieldsOf(jsonval.Place{}, tool.Schema(), call.Arguments, false)
	k.topic = cachedStems(tool.Name)
	add := func(stems []string) {
		for _, stem := range stems {
			k.vocabulary[stem] = true
		}
	}
	add(k.topic)
	add(cachedStems(tool.Description))
	for _, f := range k.fields {
		f.verdicts, f.knownValid = c.verdicts, call.Valid
		f.kind = f.classify()
		if add(f.stems); f.kind == wordKind {
			add(f.about)
		}
	}
	return k
}

// maxFields is the most fields that a call may have and still be compared, since each is weighed against the others.
const maxFields = 128

func (k *checker) canCompare() bool { return len(k.fields) <= maxFields && k.readable(k.vocabulary) }

// Call is a call to be checked.
type Call struct {
	Tool      *contract.Tool
	Arguments map[string]any
	// Batch names the tool of each call of the reply, this one included.
	Batch []string
	// Valid, if it is known, spares the check from validating each value again.
	Valid bool
}

// Check compares a call's arguments with the conversation.
func (c *Conversation) Check(call Call) Result {
	k := c.checker(call)
	result := Result{Compared: k.canCompare()}
	for _, f := range k.fields {
		var e evidence
		if result.Compared {
			e = k.evidence(f)
		}
		// Most fields are optional, left out and never spoken of.
		if result.Compared && (f.value != nil || f.required || e.stated) {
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

func (k *checker) finding(f *field, e evidence) (Finding, bool) {
	if e.traced || e.tolerated {
		return Finding{}, false
	}
	said := ""
	if len(e.readings) > 0 {
		said = e.readings[0].Said
	}
	count := len(e.readings)
	readings := slices.DeleteFunc(e.readings, func(r Reading) bool { return r.Value == nil || !f.accepts(r.Value) })
	finding := Finding{
		Doubt: chat.Doubt{Tool: k.tool.Name, Field: f.Field, Pointer: f.Pointer},
		Label: f.label(), Description: f.description, Value: f.value, Required: f.required,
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
	case e.stated && strings.EqualFold(show(f.value), said) && len(readings) > 0:
		finding.Kind, finding.Message = chat.Contradicted, fmt.Sprintf("%s, which are the user's words for %s", got, jsonval.Encode(readings[0].Value))
	case e.stated && strings.EqualFold(show(f.value), said):
		finding.Kind, finding.Message = chat.Contradicted, got+", as the user said, but the tool cannot take it"
	case e.stated:
		finding.Kind, finding.Message = chat.Contradicted, fmt.Sprintf("%s, but the user said %.80q", got, said)
	case f.isDefault(f.value):
		return Finding{}, false
	default:
		finding.Kind, finding.Message = chat.Unsupported, got+", which nothing in the conversation gives"
	}
	finding.MayBeDerived = k.hasResults && f.kind != idKind && f.isValid()
	finding.Sure = finding.Sure && !finding.MayBeDerived && (!k.hasResults || e.stated || f.kind == idKind)
	return finding, true
}
