package generate

import (
	"regexp"
	"slices"
	"strings"

	"github.com/dustin/go-humanize/english"

	"toolmend/internal/contract"
	"toolmend/internal/jsonval"
)

var (
	// verbs are those that tools' names and descriptions tend to start with.
	verbs = strings.Fields(`add approve assign book calculate call cancel change check close compare compute convert copy count
		create delete download edit export fetch find fork generate get give import invite issue list look make mark merge move
		notify open order pay place post publish push query read refund register remove rename reply request reschedule reserve
		retrieve run save schedule search send set share show start stop submit summarize track transfer translate update upload write`)
	firstClause = regexp.MustCompile(`^(\pL+)( [^.;:(\n]{1,80}?)(?:[.;:]\s|\.?$| \(|\n)`)
)

// request words a plan as a user might, with no model: the task, then each value.
func (d *drafter) request(p plan) string {
	var facts, switches []string
	details := p.details()
	for len(details) > 0 {
		// The items of a list share one label.
		count := slices.IndexFunc(details, func(other detail) bool { return other.label != details[0].label })
		if count < 0 {
			count = len(details)
		}
		switch first := details[0]; {
		case first.value == true:
			switches = append(switches, "Yes to "+first.label+".")
		case isFlag(first):
			switches = append(switches, "No "+first.label+".")
		default:
			facts = append(facts, d.fact(details[:count]))
		}
		details = details[count:]
	}
	for _, name := range keysInSchemaOrder(p.arguments, p.tool.Schema()) {
		if value := jsonval.Encode(p.arguments[name]); value == "{}" || value == "[]" {
			switches = append(switches, "Leave the "+strings.Join(nameWords(name), " ")+" empty.")
		}
	}
	sentences := []string{task(p.tool)}
	if text := english.WordSeries(facts, "and"); text != "" {
		sentences = append(sentences, strings.ToUpper(text[:1])+text[1:]+".")
	}
	return strings.Join(append(sentences, switches...), " ")
}

// task asks for what a tool does, in the words of its description or else its name.
func task(tool *contract.Tool) string {
	name := nameWords(tool.Name)
	if clause := firstClause.FindStringSubmatch(strings.TrimSpace(tool.Description)); clause != nil {
		word := strings.ToLower(clause[1])
		for _, verb := range []string{word, strings.TrimSuffix(word, "s"), strings.TrimSuffix(word, "es")} {
			if slices.Contains(verbs, verb) {
				return "Could you " + verb + clause[2] + "?"
			}
		}
	}
	if len(name) > 1 && slices.Contains(verbs, name[0]) {
		return "Could you " + name[0] + " the " + strings.Join(name[1:], " ") + "?"
	}
	return "I need help with " + strings.Join(name, " ") + "."
}

// fact states the values of one field, as in "the duration is 30 minutes".
func (d *drafter) fact(details []detail) string {
	var values []string
	for _, detail := range details {
		value := d.valueText(detail)
		// Quotes show where a text of several words ends.
		if value == detail.value && len(detail.node.Enum()) == 0 && strings.ContainsAny(value, " ,") {
			value = `"` + value + `"`
		}
		values = append(values, value)
	}
	label, verb := strings.Fields(details[0].label), " is "
	if unit := details[0].unit(); unit != nil && len(label) > 0 && slices.Contains(unit, label[len(label)-1]) {
		label = label[:len(label)-1]
	}
	if len(values) > 1 {
		verb = " are "
	}
	if len(label) == 0 {
		return "it should be " + english.WordSeries(values, "and")
	}
	return "the " + strings.Join(label, " ") + verb + english.WordSeries(values, "and")
}
