package dataset

import (
	"encoding/json"

	"toolmend/internal/contract"
	"toolmend/internal/jsonval"
)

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
