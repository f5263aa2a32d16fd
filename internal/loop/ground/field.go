package ground

import (
	"cmp"
	"regexp"
	"slices"
	"strconv"
	"strings"

	"toolmend/internal/contract"
	"toolmend/internal/jsonval"
	"toolmend/internal/loop/ground/english"
)

// side tells the two fields of a pair apart: origin and destination, or start and end.
type side int

const (
	neither side = iota
	start
	end
)

// field is one place in a call's arguments, filled or not.
type field struct {
	jsonval.Place
	node *contract.Node
	// value is nil if the field is not filled.
	value    any
	required bool
	// inList is true of an item of a list, and of anything inside one.
	inList bool
	// wantsList is true of a list that is not filled. Node is then that of its items.
	wantsList bool
	// siblings are the fields of the same object, this one included.
	siblings []*field

	kind kind
	// mentionsByTurn holds where each turn names a member of the field's enum.
	mentionsByTurn map[*turn][]enumMention
	// verdicts is the conversation's cache for accepts, and knownValid says that value needs no verdict.
	verdicts   map[verdictKey]bool
	knownValid bool
	*profile
}

// profile is what a field's name and schema say, whatever its value.
type profile struct {
	side        side
	words       []string
	description string
	// format and pattern are the schema's, and prefix is what the pattern begins each value with, such as "ORD-".
	format, pattern, prefix string
	// stems are those of words.
	stems []string
	// subject holds the stems of the name that say what the field is about, and
	// about those of the description, up to any examples.
	subject, about []string
	// examples is the rest of the description, in lower case.
	examples string
	types    []string
	// shape is the kind that the format or the pattern gives, or unchecked.
	shape kind
	// isCode is true of a field that holds a few letters, such as a ticker or a country.
	isCode bool
	// allowsText is true if some string could pass.
	allowsText bool
	// unit is that of a number, if the name or the description gives one.
	unit    english.Unit
	members []enumMember
	listed  []listedValue
}

var (
	// fillers are words of a field's name that say nothing of its subject.
	fillers = english.NewSet(`number num no n count total name type kind category is has have offers serves allowed allow enabled enable
		include includes included use show option options flag value level preferred desired good available max min maximum minimum
		limit size rating`)
	startWords = english.NewSet("from start starts begin origin source departure depart leaving pickup checkin since after first outbound")
	endWords   = english.NewSet("to end ends until destination target arrival return returning dropoff drop checkout before last inbound")
)

func newField(place jsonval.Place, name string, node *contract.Node, value any, listDescription string) *field {
	return &field{Place: place, node: node, value: value, profile: cachedProfile(profileKey{name, node, listDescription})}
}

type profileKey struct {
	name string
	node *contract.Node
	// listDescription is that of the list, for one of its items.
	listDescription string
}

var cachedProfile = memoize(2048, readProfile)

// examplesBegin finds where a description turns to examples, options or a default.
var examplesBegin = regexp.MustCompile(`such as|like |for example|e\.g|\beg\b|[:('"]|default|options|either|can be|could be|\. |$`)

func readProfile(key profileKey) *profile {
	f := &field{node: key.node, profile: &profile{format: keywordText(key.node, "format"), pattern: keywordText(key.node, "pattern")}}
	f.words, f.description = english.Words(key.name), strings.TrimSpace(keywordText(f.node, "description")+" "+key.listDescription)
	f.stems, f.prefix = stemsOf(f.words), f.findPrefix()
	lower := strings.ToLower(f.description)
	cut := examplesBegin.FindStringIndex(lower)[0]
	f.about, f.examples = stemsOf(english.Words(lower[:cut])), lower[cut:]
	f.types = slices.DeleteFunc(f.node.Types(), func(name string) bool { return name == "null" })
	f.allowsText, f.listed = f.node.Allows("string"), f.readListed()
	f.shape, f.isCode, f.unit, f.members = f.findShape(), f.takesCodes(), f.findUnit(), f.readMembers()
	for _, word := range f.words {
		if !fillers[word] && !english.FunctionWords[word] {
			f.subject = append(f.subject, english.Stem(word))
		}
	}
	if len(f.subject) == 0 {
		f.subject = f.stems
	}
	switch {
	case endWords.Any(f.words) || f.named("check") && f.named("out"):
		f.side = end
	case startWords.Any(f.words) || f.named("check") && f.named("in"):
		f.side = start
	}
	return f.profile
}

type verdictKey struct {
	node  *contract.Node
	value any
}

// accepts is node.Accepts. The checks of one conversation ask about the same few values many times.
func (f *field) accepts(value any) bool {
	if typeOf(value) == "object" {
		return f.node.Accepts(value) // A map or a slice cannot be a key.
	}
	if f.knownValid && value != nil && value == f.value {
		return true
	}
	key := verdictKey{f.node, value}
	accepted, known := f.verdicts[key]
	if !known {
		accepted = f.node.Accepts(value)
		f.verdicts[key] = accepted
	}
	return accepted
}

// isValid reports whether the field is filled with a value that its schema accepts.
func (f *field) isValid() bool { return f.value != nil && f.accepts(f.value) }

// label is the field's name as a noun that a user can be asked for: startsAt is the "start time".
func (f *field) label() string {
	if noun, ok := map[string]string{"at": "time", "on": "date"}[f.head()]; ok && len(f.words) == 2 {
		return strings.TrimSuffix(f.words[0], "s") + " " + noun
	}
	label := cmp.Or(strings.Join(f.words, " "), f.Field)
	if f.format == "email" && !strings.Contains(label, "mail") {
		return "email address for " + strconv.Quote(label)
	}
	return label
}

func (f *field) lastWords() string { return strings.Join(f.words[max(len(f.words)-2, 0):], " ") }

// head is the word of the name that says what the field holds: "city" in both pickup_city and city_of_event.
func (f *field) head() string {
	if len(f.words) == 0 {
		return ""
	}
	if of := slices.Index(f.words, "of"); of > 0 {
		return f.words[of-1]
	}
	return f.words[len(f.words)-1]
}

func (f *field) named(words ...string) bool {
	return slices.ContainsFunc(words, func(word string) bool { return slices.Contains(f.words, word) })
}

func keywordText(node *contract.Node, keyword string) string {
	if node == nil {
		return ""
	}
	value, _ := node.Keyword(keyword)
	s, _ := value.(string)
	return s
}

// stemsOf lists the stems of words, apart from function words.
func stemsOf(words []string) []string {
	var stems []string
	for _, word := range words {
		if !english.FunctionWords[word] {
			stems = append(stems, english.Stem(word))
		}
	}
	return stems
}

// defaultValue is the value that the tool takes if the field is left out.
func (f *field) defaultValue() (any, bool) {
	if f.node == nil {
		return nil, false
	}
	return f.node.Keyword("default")
}

// isDefault reports whether a value is the schema's default, or one that the description calls so.
func (f *field) isDefault(value any) bool {
	if value == "" && !f.required && strings.Contains(strings.ToLower(f.description), "default") {
		return true
	}
	if fallback, ok := f.defaultValue(); ok && jsonval.Equal(fallback, value) {
		return true
	}
	for sentence := range strings.SplitSeq(strings.ToLower(f.description), ". ") {
		if (strings.Contains(sentence, "default") || strings.Contains(sentence, "if not") || strings.Contains(sentence, "assum")) && containsValue(sentence, value) {
			return true
		}
	}
	return false
}

// containsValue reports whether lower-case text holds a value.
func containsValue(text string, value any) bool {
	if number := rational(value); number != nil {
		return slices.ContainsFunc(english.Split(text).Quantities(), func(q english.Quantity) bool { return equalInSomeUnit(number, q.Value) })
	}
	written := strings.ToLower(show(value))
	return written != "" && HoldsWhole(text, written)
}

// show is a value as people write it: text has no quotes.
func show(value any) string {
	if s, ok := value.(string); ok {
		return s
	}
	return jsonval.Encode(value)
}

// others lists the field's siblings of some kinds.
func (f *field) others(kinds ...kind) []*field {
	var others []*field
	for _, sibling := range f.siblings {
		if sibling != f && slices.Contains(kinds, sibling.kind) {
			others = append(others, sibling)
		}
	}
	return others
}

// fieldsOf lists the scalar fields of an object, filled or not, in the schema's order.
func fieldsOf(place jsonval.Place, node *contract.Node, object map[string]any, inList bool) []*field {
	var members, nested []*field
	for _, name := range node.Properties() {
		at, property, value := place.Key(name), node.Property(name), object[name]
		object, isObject := value.(map[string]any)
		items, isList := value.([]any)
		var f *field
		switch isList = isList && property.Allows("array"); {
		case isObject && property.Allows("object"):
			nested = append(nested, fieldsOf(at, property, object, inList)...)
			continue
		case isList && len(items) > 0:
			nested = append(nested, itemsOf(at, name, property, items, node.Required(name))...)
			continue
		case (isList || value == nil) && property.Item(0) != nil:
			f = newField(at, name, property.Item(0), nil, keywordText(property, "description"))
			f.wantsList = true
		default:
			f = newField(at, name, property, value, "")
		}
		f.required, f.inList = node.Required(name), inList
		members = append(members, f)
	}
	for _, f := range members {
		f.siblings = members
	}
	return append(members, nested...)
}

// maxItems is how many items of a list are compared, which bounds the work for one call.
const maxItems = 32

func itemsOf(place jsonval.Place, name string, list *contract.Node, items []any, required bool) []*field {
	var fields []*field
	for i, item := range items[:min(len(items), maxItems)] {
		at, node := place.Index(i), list.Item(i)
		if object, ok := item.(map[string]any); ok {
			fields = append(fields, fieldsOf(at, node, object, true)...)
			continue
		}
		f := newField(at, name, node, item, keywordText(list, "description"))
		f.required, f.inList = required, true
		fields = append(fields, f)
	}
	return fields
}
