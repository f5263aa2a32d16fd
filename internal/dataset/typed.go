package dataset

import (
	"encoding/json"
	"fmt"
	"regexp"
	"strings"

	"toolmend/internal/contract"
	"toolmend/internal/jsonval"
)

// This file types the values of formats that have no types of their own, or
// guess them: a spreadsheet's cells, and YAML's unquoted words.

var (
	cellFlags = map[string]bool{"true": true, "yes": true, "1": true, "false": false, "no": false, "0": false}
	// roundedNumber is how a spreadsheet saves a number of 12 digits or more.
	roundedNumber = regexp.MustCompile(`^\d([.,]\d+)?E\+[1-9]\d$`)
	// groupedNumber may be a thousand and more, or one and a fraction.
	groupedNumber = regexp.MustCompile(`^-?[1-9]\d{0,2}[.,]\d{3}$`)
)

func readCellNumber(cell string, decimalComma bool) (number json.Number, ok bool, err error) {
	switch {
	case roundedNumber.MatchString(cell):
		return "", false, fmt.Errorf("a spreadsheet has rounded %s: format the column as text, and type the number again", cell)
	case decimalComma && groupedNumber.MatchString(cell):
		return "", false, fmt.Errorf("%s has two readings: leave out a thousands separator, or add a 0 to the decimals", cell)
	case decimalComma:
		cell = strings.Replace(cell, ",", ".", 1)
	}
	value, _ := jsonval.Decode(cell)
	number, ok = value.(json.Number)
	return number, ok, nil
}

var formatExamples = map[any]string{"date": "a date such as 2026-03-02", "date-time": "a date and time such as 2026-03-02T09:00:00"}

// accepted says in a few words what a field takes.
func accepted(schema *contract.Node) string {
	format, _ := schema.Keyword("format")
	pattern, hasPattern := schema.Keyword("pattern")
	switch {
	case len(schema.Enum()) > 0:
		return fmt.Sprintf("one of %.200s", jsonval.Encode(schema.Enum()))
	case formatExamples[format] != "":
		return formatExamples[format]
	case hasPattern:
		return fmt.Sprintf("text that matches %.200s", pattern)
	case schema.Allows("array"):
		return `a list in JSON, such as ["a", "b"]`
	default:
		return "a plain " + strings.Join(schema.Types(), " or ") + " within the limits of its schema"
	}
}

// numbersToText makes text of each expected number whose field takes only text:
// YAML reads `zip: 94110` as a number, which no valid call could match.
func (c *Case) numbersToText(tools *contract.Set) {
	if c.Expect == nil {
		return
	}
	for _, expect := range c.Expect.Alternatives() {
		for i, call := range expect.Calls {
			wanted, isObject := jsonval.Object(string(call.Arguments))
			if tool := tools.Lookup(call.Name); tool != nil && isObject {
				before := jsonval.Encode(wanted)
				if after := jsonval.Encode(numbersToText(wanted, tool.Schema())); after != before {
					expect.Calls[i].Arguments = json.RawMessage(after)
				}
			}
		}
	}
}

func numbersToText(value any, schema *contract.Node) any {
	switch value := value.(type) {
	case json.Number:
		if schema.Allows("string") && !schema.Allows("integer") {
			return string(value)
		}
	case []any:
		for i, item := range value {
			value[i] = numbersToText(item, schema.Item(i))
		}
	case map[string]any:
		for key, member := range value {
			switch alternatives, _ := member.([]any); {
			case key == "$any":
				for i, alternative := range alternatives {
					alternatives[i] = numbersToText(alternative, schema)
				}
			case key == "$contains" && alternatives == nil && schema.Allows("array"):
				value[key] = numbersToText(member, schema.Item(0))
			case key == "$unordered", key == "$contains":
				value[key] = numbersToText(member, schema)
			default:
				value[key] = numbersToText(member, schema.Member(key))
			}
		}
	}
	return value
}
