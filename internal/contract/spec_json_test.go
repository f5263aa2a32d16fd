package contract

import (
	"encoding/json"
	"testing"
)

func TestReadOnly(t *testing.T) {
	const hint = `"annotations":{"readOnlyHint":true}`
	for tool, want := range map[string]bool{
		`{"name":"f"}`: false,
		`{"name":"f","inputSchema":{},` + hint + `}`:               true,
		`{"name":"f","input_schema":{},` + hint + `}`:              true,
		`{"type":"function","function":{"name":"f",` + hint + `}}`: true,
		`{"type":"function","function":{"name":"f"},` + hint + `}`: true,
		`{"name":"f","annotations":{"readOnlyHint":false}}`:        false,
		`{"name":"f","annotations":{"readOnlyHint":"true"}}`:       false,
		`{"name":"f","toolmend":{"read_only":true}}`:               true,
		`{"name":"f","toolmend":{"strict":true},` + hint + `}`:     true,
		`{"name":"f","toolmend":{"read_only":false},` + hint + `}`: false,
	} {
		specs, err := ParseTools([]byte(tool))
		if err != nil {
			t.Fatalf("%s: %v", tool, err)
		}
		saved, _ := json.Marshal(specs[0])
		var again Spec
		if err := json.Unmarshal(saved, &again); err != nil || specs[0].Settings.ReadOnly != want || again.Settings.ReadOnly != want {
			t.Errorf("%s: read-only is %t, and %t once saved (%v); want %t", tool, specs[0].Settings.ReadOnly, again.Settings.ReadOnly, err, want)
		}
	}
}
