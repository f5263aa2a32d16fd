package generate

import (
	"fmt"
	"regexp"
	"strings"

	"toolmend/internal/chat"
)

const instruction = "Turn each form into one short request that a user sends to an assistant. " +
	"Copy every value exactly as it is written. Add nothing. Reply with the request only."

// openings vary the drafts and keep them in the user's voice. Asked for a tone
// instead, small models write letters, or answer as the assistant.
var openings = []string{"Please", "Can you", "I need to", "I'd like to", "Hi, could you", "I want to", "Hey, please"}

// examples show each kind of value being copied, and none being made up, since
// small models follow examples better than instructions.
var examples = []struct {
	task            string
	fields          []string
	opening, answer string
}{
	{
		"order cake. Order a cake from the bakery.",
		[]string{`flavor: "lemon"`, "slices: 16", "ready on: May 4, 2031", "candles: no", `greeting: "Well done to you all"`},
		"Can you", `Can you order a lemon cake with 16 slices and no candles, ready on May 4, 2031, with the greeting "Well done to you all"?`,
	},
	{
		"tune piano. Send a tuner to a piano.",
		[]string{`piano id: "PN-4471"`, `region: "NZ"`, "length: 95 minutes", `level: "concert"`, `reply to: "kim@example.org"`},
		"I need to", "I need to have piano PN-4471 in region NZ tuned to concert level for 95 minutes. Reply to kim@example.org.",
	},
	{
		"rent kayak. Rent out a kayak.",
		[]string{"paddles: 3", "deposit: 1250 cents"},
		"Please", "Please rent me a kayak with 3 paddles, for a deposit of 1250 cents.",
	},
	{
		"feed parrot. Feed the parrot in a cage.",
		nil,
		"I'd like to", "I'd like to have the parrot fed.",
	},
}

// exampleWords give away a draft that has mixed an example in.
var exampleWords = regexp.MustCompile(`\b(?:cake|lemon|candle|piano|concert|kayak|paddle|parrot)`)

// prompt does not name an omitted field: a model that reads of it makes one up.
func (d *drafter) prompt(p plan) []chat.Message {
	messages := []chat.Message{{Role: chat.System, Content: instruction}}
	for _, example := range examples {
		messages = append(messages, form(example.task, example.fields, example.opening), chat.Message{Role: chat.Assistant, Content: example.answer})
	}
	var fields []string
	for _, detail := range p.details() {
		fields = append(fields, detail.label+": "+d.formValue(detail))
	}
	task := fmt.Sprintf("%s. %.200s", strings.Join(nameWords(p.tool.Name), " "), p.tool.Description)
	return append(messages, form(task, fields, pick(d.sampler, openings)))
}

func form(task string, fields []string, opening string) chat.Message {
	var text strings.Builder
	fmt.Fprintf(&text, "Task: %s\n", task)
	for _, field := range fields {
		fmt.Fprintf(&text, "- %s\n", field)
	}
	fmt.Fprintf(&text, "Write the request with every value above. Begin with %q.", opening)
	return chat.Message{Role: chat.User, Content: text.String()}
}

// formValue is a value as it stands in a form.
func (d *drafter) formValue(detail detail) string {
	_, _, isDate := d.dateValue(detail)
	_, isText := detail.value.(string)
	switch {
	case isText && !isDate:
		return `"` + d.valueText(detail) + `"`
	case detail.value == true:
		return "yes"
	case isFlag(detail):
		return "no"
	default:
		return d.valueText(detail)
	}
}
