package repair_test

import (
	"encoding/json"
	"fmt"
	"reflect"
	"strconv"
	"strings"
	"testing"

	"pgregory.net/rapid"

	"toolmend/internal/chat"
	"toolmend/internal/contract"
	"toolmend/internal/jsonval"
	"toolmend/internal/loop/repair"
	"toolmend/internal/proptest"
)

var (
	// awkwardText is made of what could mislead a parser.
	awkwardText = rapid.Map(rapid.SliceOfN(rapid.SampledFrom([]string{
		`"`, `'`, `\`, `\n`, "\n", "{", "}", "[", "]", ",", ":", " ", "//", "```", "é", "🚲", "7", "a", "null", "True",
		"</tool_call>", "<tool_call>", "<think>", "</think>", listCall,
	}), 0, 6), func(parts []string) string { return strings.Join(parts, "") })
	integer = rapid.Map(rapid.Int64(), func(n int64) json.Number { return json.Number(strconv.FormatInt(n, 10)) })
)

func validArguments(t *rapid.T) map[string]any {
	arguments := map[string]any{
		"dock":     awkwardText.Draw(t, "dock"),
		"hours":    integer.Draw(t, "hours"),
		"withLock": rapid.Bool().Draw(t, "withLock"),
		"frame":    "step_through",
		"notes":    []any{awkwardText.Draw(t, "note")},
		"riders":   []any{map[string]any{"age": integer.Draw(t, "age"), "name": awkwardText.Draw(t, "name")}},
	}
	for _, key := range rapid.SliceOf(rapid.SampledFrom([]string{"hours", "withLock", "frame", "notes", "riders"})).Draw(t, "left out") {
		delete(arguments, key)
	}
	return arguments
}

// damaged writes the arguments with a random mix of the faults that repair covers.
func damaged(t *rapid.T, arguments map[string]any) chat.Reply {
	maybe := func(fault string) bool { return rapid.Bool().Draw(t, fault) }
	sent := map[string]any{}
	for _, key := range []string{"dock", "hours", "withLock", "frame", "notes", "riders"} {
		value, present := arguments[key]
		if _, isText := value.(string); present && !isText && maybe("quote") {
			value = jsonval.Encode(value)
		} else if present && key == "frame" && maybe("enum") {
			value = "Step-Through"
		}
		if maybe("key") {
			key = strings.ToUpper(key)
		}
		if present || maybe("null") {
			sent[key] = value
		}
	}
	text := jsonval.Encode(sent)
	if maybe("comma") {
		text = strings.TrimSuffix(text, "}") + ",}"
	}
	if maybe("wrapper") {
		text = `{"properties": ` + text + `}`
	}
	if maybe("in text") {
		dialect := rapid.SampledFrom([]string{
			`<tool_call>{"name": "rent_bike", "arguments": %s}</tool_call>`, `{"name": "RentBike", "parameters": %s}`,
			`[TOOL_CALLS]rent_bike[ARGS]%s`, `<function=rent_bike>%s</function>`,
		}).Draw(t, "dialect")
		return chat.Reply{Content: fmt.Sprintf(dialect, text)}
	}
	return native("rent_bike", text)
}

func TestValidCallIsUnchanged(t *testing.T) {
	set := tools(t)
	proptest.Check(t, func(t *rapid.T) {
		reply := native("rent_bike", jsonval.Encode(validArguments(t)))
		if got := repair.Judge(set, reply, true); len(got) != 1 || !got[0].Valid() || got[0].Repaired != nil || got[0].Sent != reply.Calls[0] {
			t.Fatalf("got %+v", got)
		}
	})
}

func TestRepairRestoresTheCall(t *testing.T) {
	set := tools(t)
	proptest.Check(t, func(t *rapid.T) {
		arguments := validArguments(t)
		reply := damaged(t, arguments)
		calls := repair.Judge(set, reply, true)
		if got, want := outcome(calls), "rent_bike"+jsonval.Encode(arguments); got != want {
			t.Fatalf("%+v\n got %s\nwant %s", reply, got, want)
		}
		checkInvariants(t, set, reply)
	})
}

// checkInvariants holds for any reply at all: repair does not move the
// judgement, what it passes validates, and it has nothing to add to its own work.
func checkInvariants(t interface{ Fatalf(string, ...any) }, set *contract.Set, reply chat.Reply) {
	calls, unmended := repair.Judge(set, reply, true), repair.Judge(set, reply, false)
	for i, call := range calls {
		if !reflect.DeepEqual(call.Issues, unmended[i].Issues) || call.Sent != unmended[i].Sent {
			t.Fatalf("repair changed the judgement from %+v to %+v", unmended[i], call)
		}
		if (call.Repaired == nil) != (len(call.Repairs) == 0) {
			t.Fatalf("repairs and their names differ: %+v", call)
		}
		for _, again := range repair.Judge(set, chat.Reply{Calls: call.Repaired, Content: "."}, true) {
			if again.Valid() != (len(call.Remaining) == 0) || again.Repaired != nil {
				t.Fatalf("%+v\nwas then judged as\n%+v", call, again)
			}
		}
	}
}

func FuzzJudge(f *testing.F) {
	for _, content := range oneCall {
		f.Add(content)
	}
	f.Add(`{dock: 'P', "riders": "[{'age': '9'}]", "notes": ["a "b" c",],}`)
	set := tools(f)
	f.Fuzz(func(t *testing.T, text string) {
		repair.Prose(text)
		checkInvariants(t, set, native("rent_bike", text))
		checkInvariants(t, set, chat.Reply{Content: text})
		checkInvariants(t, set, chat.Reply{Swallowed: text, FinishReason: chat.FinishLength})
	})
}

// BenchmarkHostile shows that time is linear: MB/s is about the same at both sizes.
func BenchmarkHostile(b *testing.B) {
	set := tools(b)
	for _, unit := range []string{
		"[", "{", `{"a":`, `{"name":"ring",`, `"`, `{"a":"x "`, "<tool_call>", "<tool_call>{", "<think>", "</think>", "ring(", "`", "{/*...", "rent_bike{", " ", "a.",
		"<function=ring><parameter=a>", "<function=ring>", listCall, `{"properties":`, `{"dock":"P"}`,
	} {
		for _, size := range []int{1 << 17, 1 << 20} {
			text := strings.Repeat(unit, size/len(unit))
			b.Run(fmt.Sprintf("%.12q/%d", unit, size), func(b *testing.B) {
				b.SetBytes(int64(size))
				for b.Loop() {
					repair.Judge(set, chat.Reply{Content: text}, true)
					repair.Judge(set, native("rent_bike", text), true)
				}
			})
		}
	}
}

func BenchmarkValidCall(b *testing.B) {
	set, reply := tools(b), native("rent_bike", rentJSON)
	for b.Loop() {
		repair.Judge(set, reply, true)
	}
}
