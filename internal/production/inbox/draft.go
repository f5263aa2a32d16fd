package inbox

import (
	"encoding/json"
	"maps"
	"slices"
	"strings"

	"toolmend/internal/chat"
	"toolmend/internal/dataset"
	"toolmend/internal/jsonval"
	"toolmend/internal/loop/repair"
)

// DraftCalls gives the user a start on a replay case's expectation: the
// correction that was seen, or else what repair makes of the reply, without
// the arguments that still fail.
func DraftCalls(replay *dataset.Case) []dataset.ExpectedCall {
	if replay.Expect != nil && len(replay.Expect.Calls) > 0 {
		return replay.Expect.Calls
	}
	drafts := []dataset.ExpectedCall{}
	_, reply := replay.Split()
	for _, judged := range repair.Judge(replay.Tools, *reply, true) {
		for _, call := range judged.Final() {
			tool := replay.Tools.Resolve(call.Name)
			if tool == nil {
				continue
			}
			arguments, _ := jsonval.Object(call.Arguments)
			kept := map[string]any{}
			maps.Copy(kept, arguments)
			issues := tool.ValidateValue(kept)
			maps.DeleteFunc(kept, func(key string, _ any) bool {
				pointer := jsonval.Place{}.Key(key).Pointer + "/"
				return slices.ContainsFunc(issues, func(issue chat.Issue) bool { return strings.HasPrefix(issue.Pointer+"/", pointer) })
			})
			drafts = append(drafts, dataset.ExpectedCall{Name: tool.Name, Arguments: json.RawMessage(jsonval.Encode(kept))})
		}
	}
	return drafts
}
