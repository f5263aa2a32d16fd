package inbox

import (
	"maps"
	"slices"
	"strings"

	"toolmend/internal/chat"
	"toolmend/internal/dataset"
	"toolmend/internal/jsonval"
	"toolmend/internal/loop/repair"
)

// DraftCalls gives the user a start on a replay case's expectation: the
// correction that was seen, or else what repair makes of the reply. An
// argument that still fails is left free.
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
			// An optional argument that is not listed would be a miss.
			free := slices.DeleteFunc(slices.Collect(maps.Keys(arguments)), func(key string) bool {
				_, isKept := kept[key]
				return isKept || tool.Schema().Property(key) == nil || tool.Schema().Required(key)
			})
			drafts = append(drafts, dataset.ExpectSent(tool.Name, kept, free...))
		}
	}
	return drafts
}
