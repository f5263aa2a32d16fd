package dataset

import (
	"toolmend/internal/chat"
	"toolmend/internal/dataset/match"
	"toolmend/internal/jsonval"
)

// Arguments readies a call's arguments for comparison with expected ones.
// Sent is nil if they are not a JSON object.
func (c *Case) Arguments(call chat.Call) match.Arguments {
	sent, _ := jsonval.Object(call.Arguments)
	arguments := match.Arguments{Sent: sent, Filled: sent, Zone: c.Zone()}
	if tool := c.Tools.Lookup(call.Name); tool != nil && sent != nil {
		arguments.Filled, arguments.Schema = tool.WithDefaults(sent), tool.Schema()
	}
	return arguments
}

// Wanted is the expected arguments as a tree. A call that has none allows any.
func (e ExpectedCall) Wanted() map[string]any {
	if !isSet(e.Arguments) {
		return map[string]any{match.OnlyKey: false}
	}
	wanted, _ := jsonval.Object(string(e.Arguments))
	return wanted
}
