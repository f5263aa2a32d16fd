package chat

import (
	"encoding/json"
	"reflect"
	"testing"
)

func TestMessageForms(t *testing.T) {
	call := []Call{{Name: "f", Arguments: `{"id":9007199254740993}`}}
	for text, want := range map[string]Message{
		`{"role":"developer","content":[{"type":"text","text":"a"},{"type":"image_url"}]}`:                                     {Role: System, Content: "a\n[image_url]"},
		`{"role":"assistant","content":null,"tool_calls":[{"function":{"name":"f","arguments":{"id": 9007199254740993}}}]}`:    {Role: Assistant, Calls: call},
		`{"role":"assistant","tool_calls":[{"function":{"name":"f","arguments":"{\"id\":9007199254740993}"}}],"thinking":"t"}`: {Role: Assistant, Calls: call, Thinking: "t"},
		`{"role":"tool","content":"ok","tool_name":"f"}`:                                                                       {Role: ToolRole, Content: "ok", ToolName: "f"},
		`{"role":"model","parts":[{"text":"t","thought":true},{"functionCall":{"name":"f","args":{"id":9007199254740993}}}]}`:  {Role: Assistant, Calls: call, Thinking: "t"},
		`{"role":"assistant","content":[{"text":"a"},{"toolUse":{"name":"f","input":{"id":9007199254740993}}}]}`:               {Role: Assistant, Calls: call, Content: "a"},
		`{"role":"assistant","content":[{"type":"thinking","thinking":[{"type":"text","text":"t"}]}],"refusal":"no"}`:          {Role: Assistant, Content: "no", Thinking: "t"},
	} {
		var got, again Message
		if err := json.Unmarshal([]byte(text), &got); err != nil || !reflect.DeepEqual(got, want) {
			t.Errorf("%s gave %+v, %v", text, got, err)
		}
		written, _ := json.Marshal(got)
		if err := json.Unmarshal(written, &again); err != nil || !reflect.DeepEqual(again, want) {
			t.Errorf("%s came back as %+v, %v", written, again, err)
		}
	}
}
