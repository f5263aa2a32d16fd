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
		arguments.Filled = tool.WithDefaults(sent)
	}
	return arguments
}
