package loop

import (
	"encoding/json"
	"slices"
	"strings"

	"github.com/go-json-experiment/json/jsontext"

	"toolmend/internal/chat"
	"toolmend/internal/config"
	"toolmend/internal/contract"
	"toolmend/internal/jsonval"
	"toolmend/internal/loop/repair"
)

// patchForm asks only for the failing top-level fields. It does not apply
// where a call fails as a whole.
func (t *trial) patchForm(batch []repair.Call) (retryForm, bool) {
	var slots []json.RawMessage
	var wanted []string
	for _, call := range failing(batch) {
		tool := t.Tools.Lookup(call.Tool)
		fields, _ := patchFields(call)
		if len(fields) == 0 || !declaresAll(tool, fields) {
			return retryForm{}, false
		}
		slots = append(slots, tool.DecodingSchema(fields...))
		wanted = append(wanted, strings.Join(fields, ", "))
	}
	return slotForm(config.Patch, batch, slots, "JSON that holds only the corrected "+strings.Join(wanted, "; then "), mergePatch), true
}

func declaresAll(tool *contract.Tool, fields []string) bool {
	declared := jsonval.Raw(tool.DecodingSchema()).Get("properties").Fields()
	return !slices.ContainsFunc(fields, func(field string) bool { return !declared[field].Exists() })
}

// patchFields splits a call's failing top-level keys into those to ask for and
// those that the tool does not have. It returns none if the call fails as a whole.
func patchFields(call repair.Call) (ask, remove []string) {
	if len(call.Final()) != 1 || arguments(call) == nil {
		return nil, nil
	}
	for _, issue := range call.Open() {
		path := slices.Collect(jsontext.Pointer(issue.Pointer).Tokens())
		switch {
		case len(path) == 0:
			return nil, nil
		case len(path) == 1 && issue.Kind == chat.KindUnknownField:
			remove = append(remove, path[0])
		case !slices.Contains(ask, path[0]):
			ask = append(ask, path[0])
		}
	}
	return ask, remove
}

// mergePatch takes from the answer only what was at fault, so that valid values cannot drift.
func mergePatch(call repair.Call, answer jsonval.Raw) (chat.Call, bool) {
	patch, ok := jsonval.Object(string(answer))
	merged := arguments(call)
	ask, remove := patchFields(call)
	for _, key := range remove {
		delete(merged, key)
	}
	for _, key := range ask {
		if value, given := patch[key]; given {
			merged[key] = keepValid(call, jsonval.Place{}.Key(key), merged[key], value)
		}
	}
	return chat.Call{Name: call.Tool, Arguments: jsonval.Encode(merged)}, ok && answer.IsObject()
}

// keepValid returns the patched value, but keeps the parts of the old value that had no issue.
func keepValid(call repair.Call, place jsonval.Place, old, patched any) any {
	issues := call.Open()
	if slices.ContainsFunc(issues, func(issue chat.Issue) bool { return issue.Pointer == place.Pointer }) {
		return patched
	}
	if !slices.ContainsFunc(issues, func(issue chat.Issue) bool { return strings.HasPrefix(issue.Pointer, place.Pointer+"/") }) {
		return old
	}
	switch old := old.(type) {
	case map[string]any:
		if patched, ok := patched.(map[string]any); ok {
			return keepValidMembers(call, place, old, patched)
		}
	case []any:
		// A list of another length has no item-for-item reading.
		if patched, ok := patched.([]any); ok && len(patched) == len(old) {
			for i := range old {
				patched[i] = keepValid(call, place.Index(i), old[i], patched[i])
			}
		}
	}
	return patched
}

func keepValidMembers(call repair.Call, place jsonval.Place, old, patched map[string]any) map[string]any {
	for key, value := range old {
		if replacement, given := patched[key]; given {
			patched[key] = keepValid(call, place.Key(key), value, replacement)
		} else if !issueCovers(call, place.Key(key).Pointer) {
			patched[key] = value
		}
	}
	return patched
}
