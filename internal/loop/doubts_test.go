package loop_test

import (
	"encoding/json"
	"fmt"
	"reflect"
	"slices"
	"strings"
	"testing"
	"time"

	"pgregory.net/rapid"

	"toolmend/internal/chat"
	"toolmend/internal/jsonval"
	"toolmend/internal/loop"
	"toolmend/internal/proptest"
)

// tuesday is 10 March 2026, 09:30, an hour ahead of UTC.
var tuesday = chat.Clock{Now: time.Date(2026, 3, 10, 8, 30, 0, 0, time.UTC), Zone: time.FixedZone("", 3600)}

const trainSchema = `{"type": "object", "additionalProperties": false, "required": ["origin", "destination", "date"], "properties": {
  "origin": {"type": "string"}, "destination": {"type": "string"}, "date": {"type": "string", "format": "date"},
  "passengers": {"type": "integer", "minimum": 1, "default": 1}, "dry_run": {"type": "boolean"}}}`

func trainTools(name string, readOnly bool) string {
	return fmt.Sprintf(`[{"name": %q, "annotations": {"readOnlyHint": %t}, "parameters": %s}]`, name, readOnly, trainSchema)
}

var finding, booking = trainTools("find_trains", true), trainTools("book_train", false)

func converse(t *testing.T, l loop.Loop, said string, replies ...chat.Reply) (loop.Transcript, []chat.Request) {
	model := &script{replies: replies}
	l.Clock, l.Model = tuesday, chat.ConfiguredModel{Model: model}
	return l.Run(t.Context(), []chat.Message{{Role: chat.User, Content: said}}, nil), model.requests
}

func TestActingOnDoubts(t *testing.T) {
	const (
		request = "I need a train from Lyon to Nice tomorrow."
		right   = `{"origin":"Lyon","destination":"Nice","date":"2026-03-11"}`
		lateDay = `{"origin":"Lyon","destination":"Nice","date":"2026-03-12"}`
		dryRun  = `{"origin":"Lyon","destination":"Nice","date":"2026-03-11","dry_run":true}`
	)
	for _, test := range []struct {
		name, tools, said, sent string
		// answers are the model's replies after its first, all of which must be asked for.
		answers  []string
		outcome  loop.Outcome
		accepted string
		question string
	}{
		{"a right call is left alone", finding, request, right, nil, loop.Valid, right, ""},
		{"one reading is used", finding, request, lateDay, nil, loop.Revised, right, ""},
		{"swapped places are put back", finding, request, `{"origin":"Nice","destination":"Lyon","date":"2026-03-11"}`, nil, loop.Revised, right, ""},
		{"an option with no evidence is left out", finding, request, dryRun, nil, loop.Revised, right, ""},
		{"something said is filled in", finding, "A train for three people from Lyon to Nice tomorrow.", right, nil, loop.Revised,
			`{"origin":"Lyon","destination":"Nice","date":"2026-03-11","passengers":3}`, ""},
		{"several readings go to the model", finding, "A train from Lyon to Nice next Friday.", lateDay, []string{`{"date":"2026-03-20"}`}, loop.Revised,
			`{"origin":"Lyon","destination":"Nice","date":"2026-03-20"}`, ""},
		{"an answer outside the candidates changes nothing", finding, "A train from Lyon to Nice next Friday.", lateDay, []string{`{"date":"2027-01-01"}`}, loop.Valid, lateDay, ""},
		{"the model finds that it was not said", finding, "A train from Lyon to Nice next Friday.", lateDay, []string{`{"date":"not said"}`}, loop.Asked, "", "date"},
		{"a required value with no evidence is asked for", finding, "I need a train from Lyon to Nice.", right, nil, loop.Asked, "", "the date"},
		{"so are several", booking, "I need a train tomorrow.", right, nil, loop.Asked, "", "the origin and the destination"},
		{"a day that does not exist is asked for", booking, "A train from Lyon to Nice on April 31st.", right, nil, loop.Asked, "", "the date again"},

		{"a tool that writes has its value put to the model", booking, request, lateDay, []string{`{"date":"2026-03-11"}`}, loop.Revised, right, ""},
		{"which may keep it", booking, request, lateDay, []string{`{"date":"2026-03-12"}`}, loop.Valid, lateDay, ""},
		{"and keeps its dry run", booking, request, dryRun, []string{`{"dry_run":true}`}, loop.Valid, dryRun, ""},
		{"unless it gives that up", booking, request, dryRun, []string{`{"dry_run":"not said"}`}, loop.Revised, right, ""},

		{"an invalid value is read from the user's words", booking, request, `{"origin":"Lyon","destination":"Nice","date":"tomorrow"}`, nil, loop.Repaired, right, ""},
		{"a missing one with several readings takes a retry", booking, "A train from Lyon to Nice next Friday.", `{"origin":"Lyon","destination":"Nice"}`,
			[]string{`{"date":"2026-03-13"}`}, loop.Healed, `{"origin":"Lyon","destination":"Nice","date":"2026-03-13"}`, ""},
		{"a missing one that was never said takes none", booking, "A train from Lyon to Nice, please.", `{"origin":"Lyon","destination":"Nice"}`, nil, loop.Asked, "", "the date"},
		{"another language is left alone", finding, "Je voudrais un train de Lyon à Nice pour demain.", lateDay, nil, loop.Valid, lateDay, ""},
	} {
		t.Run(test.name, func(t *testing.T) {
			set := toolsFrom(t, test.tools)
			replies := []chat.Reply{calls(chat.Call{Name: set.Names()[0], Arguments: test.sent})}
			for _, answer := range test.answers {
				replies = append(replies, text(answer))
			}
			transcript, requests := converse(t, loop.Loop{Tools: set, Policy: policy("best")}, test.said, replies...)
			if transcript.Outcome != test.outcome || len(requests) != len(replies) {
				t.Fatalf("%s after %d requests, want %s after %d: %s", transcript.Outcome, len(requests), test.outcome, len(replies), jsonval.Encode(transcript))
			}
			wantAccepted(t, transcript, test.accepted)
			if transcript.LoopAsked() != (test.question != "") || !strings.Contains(transcript.Answer, test.question) {
				t.Errorf("the user reads %q, want a question about %q", transcript.Answer, test.question)
			}
			for _, request := range requests[1:] {
				if !reflect.DeepEqual(request.Messages[0], requests[0].Messages[0]) || !strings.Contains(string(request.Format), `"not said"`) {
					t.Errorf("a question must follow the conversation, and allow \"not said\": %+v", request)
				}
			}
		})
	}
}

func wantAccepted(t *testing.T, transcript loop.Transcript, want string) {
	t.Helper()
	accepted := transcript.Accepted()
	if len(accepted) != min(len(want), 1) {
		t.Fatalf("accepted %v, want %q", accepted, want)
	}
	for _, call := range accepted {
		got, _ := jsonval.Object(call.Arguments)
		if wanted, _ := jsonval.Object(want); !jsonval.Equal(got, wanted) {
			t.Errorf("accepted %s, want %s", call.Arguments, want)
		}
	}
}

func TestARetryKeepsTheValuesThatWereNotAtFault(t *testing.T) {
	transcript, _ := converse(t, loop.Loop{Tools: toolsFrom(t, booking), Policy: policy("best")}, "A train from Lyon to Nice tomorrow for my wife and me.",
		calls(chat.Call{Name: "book_train", Arguments: `{"origin":"Lyon","destination":"Nice","date":"2026-03-11","passengers":2,"seat":"window"}`}),
		text(`{"name":"book_train","arguments":{"origin":"Lyon","destination":"Nice","date":"2026-03-11"}}`))
	wantAccepted(t, transcript, `{"origin":"Lyon","destination":"Nice","date":"2026-03-11","passengers":2}`)
}

func TestDoubtsAreOnlyReportedWithoutTheSetting(t *testing.T) {
	const sent = `{"origin":"Lyon","destination":"Nice","date":"2026-03-12"}`
	transcript, _ := converse(t, loop.Loop{Tools: toolsFrom(t, finding), Policy: policy("none")},
		"A train from Lyon to Nice tomorrow.", calls(chat.Call{Name: "find_trains", Arguments: sent}))
	want := []chat.Doubt{{
		Tool: "find_trains", Field: "date", Pointer: "/date", Kind: chat.Contradicted, Message: `date: got "2026-03-12", but the user said "tomorrow"`,
	}}
	if call := transcript.Steps[0].Attempts[0].Calls[0]; transcript.Outcome != loop.Valid || !call.Valid() || !slices.Equal(call.Doubts, want) {
		t.Errorf("%s with %+v", transcript.Outcome, call)
	}
	wantAccepted(t, transcript, sent)
}

func TestSecondLook(t *testing.T) {
	const (
		request = "I need a train from Lyon to Nice tomorrow."
		right   = `{"origin":"Lyon","destination":"Nice","date":"2026-03-11"}`
	)
	booked := calls(chat.Call{Name: "book_train", Arguments: right})
	for _, test := range []struct {
		name, tools, said, reply string
		then                     []chat.Reply
		accepted                 string
	}{
		{"recited results", finding, request, "There is one at 9:10 for 40 euros. Would you like to reserve it?", nil, right},
		{"a needless question", finding, request, "What day are you leaving?", nil, right},
		{"the model chooses between readings", finding, "A train from Lyon to Nice next Friday.", "There is one at nine.",
			[]chat.Reply{text(`{"name":"find_trains","arguments":{"date":"2026-03-13"}}`)}, `{"origin":"Lyon","destination":"Nice","date":"2026-03-13"}`},
		{"a draft that cannot be read", finding, "A train from Lyon to Nice next Friday.", "There is one at nine.", []chat.Reply{text("No.")}, ""},
		{"a value is lacking", finding, "I need a train from Lyon to Nice.", "There is one at nine.", nil, ""},
		{"the request is for something else", finding, "How long is the drive from Lyon to Nice tomorrow?", "About five hours.", nil, ""},
		{"the user wants no such thing", finding, "I do not want a train. I am driving from Lyon to Nice tomorrow.", "Have a good trip.", nil, ""},
		{"a refusal", finding, request, "I can't help with travel.", nil, ""},
		{"a request for confirmation", finding, request, "Lyon to Nice on 11 March: shall I search?", nil, ""},
		{"a reply in another language", finding, request, "Je ne peux pas vous aider avec cette demande.", nil, ""},

		{"a reminder, and the model calls", booking, "Book a train from Lyon to Nice tomorrow.", "Your train is booked.", []chat.Reply{booked}, right},
		{"a reminder, and the model does not", booking, "Book a train from Lyon to Nice tomorrow.", "Your train is booked.", []chat.Reply{text("Still no.")}, ""},
		{"no reminder before a confirmation", booking, "Book a train from Lyon to Nice tomorrow.", "Please confirm the booking.", nil, ""},
	} {
		t.Run(test.name, func(t *testing.T) {
			l := loop.Loop{Tools: toolsFrom(t, test.tools), Policy: policy("best")}
			transcript, requests := converse(t, l, test.said, append([]chat.Reply{text(test.reply)}, test.then...)...)
			outcome, answer := loop.Rescued, ""
			if test.accepted == "" {
				outcome, answer = loop.NoCall, test.reply
			}
			step := transcript.Steps[0]
			if transcript.Outcome != outcome || transcript.Answer != answer || len(requests) != 1+len(test.then) || len(step.Attempts) != 1 || len(step.Checks) != len(test.then) {
				t.Fatalf("after %d requests: %s", len(requests), jsonval.Encode(transcript))
			}
			wantAccepted(t, transcript, test.accepted)
			if test.tools == booking && len(requests) > 1 && requests[1].Format != nil {
				t.Error("a call to a tool that writes was forced")
			}
		})
	}
}

func TestACallInsideASentenceIsLeftToTheModel(t *testing.T) {
	const mention = `I'll wait for your word before running book_train(origin="Lyon", destination="Nice", date="2026-03-11").`
	meant := chat.Call{Name: "book_train", Arguments: `{"origin":"Lyon","destination":"Nice","date":"2026-03-11"}`}
	for _, test := range []struct {
		policy  string
		then    []chat.Reply
		outcome loop.Outcome
		answer  string
	}{
		{"repair", nil, loop.NoCall, mention},
		{"best", []chat.Reply{text("I am waiting for your word.")}, loop.NoCall, "I am waiting for your word."},
		{"best", []chat.Reply{text(mention)}, loop.NoCall, mention},
		{"best", []chat.Reply{calls(meant)}, loop.Healed, ""},
	} {
		transcript, requests := converse(t, loop.Loop{Tools: toolsFrom(t, booking), Policy: policy(test.policy)},
			"Book a train from Lyon to Nice tomorrow.", append([]chat.Reply{text(mention)}, test.then...)...)
		if transcript.Outcome != test.outcome || transcript.Answer != test.answer || len(requests) != 1+len(test.then) || requests[len(requests)-1].Format != nil {
			t.Errorf("%s, then %v: %s", test.policy, test.then, jsonval.Encode(transcript))
		}
	}
}

func TestAnOutageDuringACheck(t *testing.T) {
	const sent = `{"origin":"Lyon","destination":"Nice","date":"2026-03-12"}`
	for forgive, want := range map[bool]loop.Outcome{false: loop.Error, true: loop.Valid} {
		transcript, _ := converse(t, loop.Loop{Tools: toolsFrom(t, booking), Policy: policy("best"), ForgiveChecks: forgive},
			"A train from Lyon to Nice tomorrow.", calls(chat.Call{Name: "book_train", Arguments: sent}))
		if transcript.Outcome != want {
			t.Errorf("forgiven %t: %s", forgive, transcript.Outcome)
		}
		wantAccepted(t, transcript, map[bool]string{true: sent}[forgive])
	}
}

// With no model, a valid call never falls back or turns invalid, and one to a tool that writes is never changed.
func TestDoubtsNeverSpoilAValidCall(t *testing.T) {
	words := strings.Fields(`from to Lyon Nice SD tomorrow next Friday the 6th March 31 April for 3 people no dry run , . ? at 5 pm
		half past one $ 90 - / 2026 " in a week and until 99999999999999999999 1e99 é 東京`)
	sets := map[bool]string{true: finding, false: booking}
	proptest.Check(t, func(t *rapid.T) {
		readOnly := rapid.Bool().Draw(t, "read-only")
		set := toolsFrom(t, sets[readOnly])
		said := strings.Join(rapid.SliceOfN(rapid.SampledFrom(words), 0, 20).Draw(t, "said"), rapid.SampledFrom([]string{" ", " ", ""}).Draw(t, "gap"))
		sent := jsonval.Encode(map[string]any{
			"origin": rapid.SampledFrom(words).Draw(t, "origin"), "destination": rapid.String().Draw(t, "destination"),
			"date": fmt.Sprintf("2026-03-%02d", rapid.IntRange(1, 31).Draw(t, "day")), "passengers": json.Number(fmt.Sprint(rapid.IntRange(1, 4).Draw(t, "n"))),
		})
		l := loop.Loop{Tools: set, Policy: policy("best"), Clock: tuesday}
		step := l.WithoutModel([]chat.Message{{Role: chat.User, Content: said}}, calls(chat.Call{Name: set.Names()[0], Arguments: sent}))
		if !slices.Contains([]loop.Outcome{loop.Valid, loop.Revised, loop.Asked}, step.Outcome) || (step.Outcome == loop.Asked) != (len(step.Accepted) == 0) {
			t.Fatalf("%s with %v", step.Outcome, step.Accepted)
		}
		for _, call := range step.Accepted {
			if issues, _ := set.Validate(call); len(issues) > 0 || !readOnly && call.Arguments != sent {
				t.Fatalf("%s became %s: %v", sent, call.Arguments, issues)
			}
		}
	})
}
