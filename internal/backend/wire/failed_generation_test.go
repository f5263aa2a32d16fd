package wire_test

import (
	"reflect"
	"testing"

	"toolmend/internal/backend/wire"
	"toolmend/internal/chat"
	"toolmend/internal/jsonval"
)

func TestFailedGeneration(t *testing.T) {
	const body = `{"error":{"message":"Failed","type":"invalid_request_error","code":"tool_use_failed","failed_generation":"<function=f>{\"a\":\"it's\"}\n"}}`
	call := chat.Reply{Refusal: "Failed", Swallowed: "<function=f>{\"a\":\"it's\"}\n"}
	for body, want := range map[string]chat.Reply{
		body:                   call,
		body[9 : len(body)-1]:  call,
		"Error: 400 - " + body: call,
		`{"error":{"code":"400","message":` + jsonval.Encode("GroqException - "+body) + `}}`:                                    call,
		`{"error":{"message":"Provider returned error","metadata":{"raw":` + jsonval.Encode(body) + `}}}`:                       call,
		`400 - {'error': {'message': "Failed", 'code': 'tool_use_failed', 'failed_generation': '<function=f>{"a":"it\'s"}\n'}}`: call,
		`{"error":{"message":"Failed","code":"tool_use_failed"}}`:                                                               {Refusal: "Failed"},
		`{"error":{"message":"Failed","code":"json_validate_failed","failed_generation":"{"}}`:                                  {Refusal: "Failed", Content: "{"},
		`{"error":{"message":"no tool is named tool_use_failed","code":"invalid_request"}}`:                                     {},
		`{"choices":[{"message":{"content":` + jsonval.Encode(body) + `}}]}`:                                                    {},
	} {
		if got, ok := wire.FailedGeneration([]byte(body)); !reflect.DeepEqual(got, want) || ok != (want.Refusal != "") {
			t.Errorf("%s: got %+v, %t", body, got, ok)
		}
	}
}
