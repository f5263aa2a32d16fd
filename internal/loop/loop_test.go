package loop_test

import (
	"context"
	"encoding/json"
	"errors"
	"reflect"
	"slices"
	"strings"
	"testing"

	"pgregory.net/rapid"

	"toolmend/internal/chat"
	"toolmend/internal/config"
	"toolmend/internal/contract"
	"toolmend/internal/loop"
	"toolmend/internal/proptest"
)

const toolsJSON = `[
 {"name": "book", "toolmend": {"example": {"who": "x@example.org", "minutes": 45}},
  "parameters": {"type": "object", "additionalProperties": false, "required": ["who", "minutes"], "properties": {
   "who": {"type": "string", "format": "email"}, "minutes": {"type": "integer", "minimum": 15},
   "room": {"type": "object", "properties": {"name": {"type": "string"}, "floor": {"type": "integer"}}}}}},
 {"name": "lookup", "parameters": {"type": "object", "required": ["orderId"], "properties": {
   "orderId": {"type": "string", "pattern": "^ORD-\\d{6}$"}}}}]`

func tools(t interface{ Fatal(...any) }) *contract.Set { return toolsFrom(t, toolsJSON) }

func toolsFrom(t interface{ Fatal(...any) }, text string) *contract.Set {
	var set contract.Set
	if err := json.Unmarshal([]byte(text), &set); err != nil {
		t.Fatal(err)
	}
	return &set
}

var (
	conversation = []chat.Message{{Role: chat.User, Content: "Book ada@example.com and bo@example.com. Order 48213."}}

	adaGood = chat.Call{Name: "book", Arguments: `{"who":"ada@example.com","minutes":30}`}
	adaBad  = chat.Call{Name: "book", Arguments: `{"who":"ada@example.com","minutes":5}`}
	adaBad2 = chat.Call{Name: "book", Arguments: `{"who":"ada@example.com","minutes":6}`}
	adaText = chat.Call{Name: "book", Arguments: `{"who":"ada@example.com","minutes":"30"}`}
	boGood  = chat.Call{Name: "book", Arguments: `{"who":"bo@example.com","minutes":60}`}
	boOther = chat.Call{Name: "book", Arguments: `{"who":"bo@example.com","minutes":90}`}
	short   = chat.Call{Name: "lookup", Arguments: `{"orderId":"48213"}`}
	padded  = chat.Call{Name: "lookup", Arguments: `{"orderId":"ORD-048213"}`}
)

func calls(list ...chat.Call) chat.Reply { return chat.Reply{Calls: list} }
func text(content string) chat.Reply     { return chat.Reply{Content: content} }

// script answers in order, and fails like a server once it runs out.
type script struct {
	replies  []chat.Reply
	requests []chat.Request
}

func (s *script) Chat(_ context.Context, request chat.Request) (chat.Reply, error) {
	s.requests = append(s.requests, request)
	if len(s.requests) > len(s.replies) {
		return chat.Reply{}, errors.New("connection refused")
	}
	return s.replies[len(s.requests)-1], nil
}

func policy(name string, changes ...func(*config.Policy)) config.Policy {
	p, _ := config.Preset(name)
	for _, change := range changes {
		change(&p)
	}
	return p
}

func run(t *testing.T, p config.Policy, replies ...chat.Reply) (loop.Transcript, []chat.Request) {
	model := &script{replies: replies}
	l := loop.Loop{Tools: tools(t), Policy: p, Model: chat.ConfiguredModel{ModelConfig: chat.ModelConfig{ModelInfo: chat.ModelInfo{Name: "small"}}, Model: model}}
	return l.Run(t.Context(), conversation, nil), model.requests
}

func TestOutcomes(t *testing.T) {
	nudge := func(p *config.Policy) { p.Nudge = true }
	for _, test := range []struct {
		name    string
		policy  config.Policy
		replies []chat.Reply
		outcome loop.Outcome
		flags   []loop.Flag
	}{
		{"valid at once", policy("feedback"), []chat.Reply{calls(adaGood)}, loop.Valid, nil},
		{"plain text", policy("feedback"), []chat.Reply{text("Hello.")}, loop.NoCall, nil},
		{"heals on the second attempt", policy("feedback"), []chat.Reply{calls(adaBad), calls(adaGood)}, loop.Healed, nil},
		{"falls back after exactly the cap", policy("feedback"), slices.Repeat([]chat.Reply{calls(adaBad)}, 4), loop.Fallback, []loop.Flag{loop.Stuck}},
		{"none never retries", policy("none"), []chat.Reply{calls(adaText)}, loop.Fallback, nil},
		{"repair needs no retry", policy("repair"), []chat.Reply{calls(adaText)}, loop.Repaired, nil},
		{"a repaired retry is healed", policy("feedback", func(p *config.Policy) { p.Repair = true }), []chat.Reply{calls(adaBad), calls(adaText)}, loop.Healed, nil},
		{"a question instead of a guess", policy("feedback"), []chat.Reply{calls(short), text("What is the full order number?")}, loop.Asked, nil},
		{"a claim of success", policy("feedback"), []chat.Reply{calls(adaBad), text("Booked! Anything else?")}, loop.Dropped, nil},
		{"an invented id", policy("feedback"), []chat.Reply{calls(short), calls(padded)}, loop.Healed, []loop.Flag{loop.Ungrounded}},
		{"half-valid batch", policy("feedback"), []chat.Reply{calls(boGood, adaBad), calls(boGood, adaGood)}, loop.Healed, nil},
		{"batch in another order", policy("feedback"), []chat.Reply{calls(boGood, adaBad), calls(adaGood, boGood)}, loop.Healed, nil},
		{"bad call left out", policy("feedback"), []chat.Reply{calls(adaBad, boGood), calls(boGood)}, loop.Dropped, nil},
		{"bad call left out, good one doubled", policy("feedback"), []chat.Reply{calls(adaBad, boGood), calls(boGood, boGood)}, loop.Dropped, nil},
		{"bad call left out, good one changed", policy("feedback"), []chat.Reply{calls(adaBad, boGood), calls(boOther)}, loop.Dropped, []loop.Flag{loop.Drift}},
		{"good call left out", policy("feedback"), []chat.Reply{calls(boGood, adaBad), calls(adaGood)}, loop.Healed, []loop.Flag{loop.Drift}},
		{"another tool is no successor", policy("feedback"), []chat.Reply{calls(short), calls(adaGood)}, loop.Dropped, nil},
		{"valid field changed", policy("feedback"), []chat.Reply{calls(adaBad), calls(boGood)}, loop.Healed, []loop.Flag{loop.Drift}},
		{"unknown tool, then any real one", policy("feedback"), []chat.Reply{calls(chat.Call{Name: "reserve", Arguments: "{}"}), calls(adaGood)}, loop.Healed, nil},
		{"malformed JSON", policy("feedback"), []chat.Reply{calls(chat.Call{Name: "book", Arguments: `{"who": `}), calls(adaGood)}, loop.Healed, nil},
		{"empty reply", policy("feedback"), []chat.Reply{{}, calls(adaGood)}, loop.Healed, nil},
		{"rambles to the cap", policy("none"), []chat.Reply{{Content: "and and and", FinishReason: chat.FinishLength}}, loop.Fallback, nil},
		{"stops when stuck", policy("feedback", func(p *config.Policy) { p.StopWhenStuck = true }), []chat.Reply{calls(adaBad), calls(adaBad2), calls(adaBad)}, loop.Fallback, []loop.Flag{loop.Stuck}},
		{"nudged back to a call", policy("feedback", nudge), []chat.Reply{calls(adaBad), text("Sorry."), calls(adaGood)}, loop.Healed, nil},
		{"a question is not nudged", policy("feedback", nudge), []chat.Reply{calls(adaBad), text("How long?")}, loop.Asked, nil},
		{"nudges run out", policy("feedback", nudge), []chat.Reply{calls(adaBad), text("No."), text("No."), text("No.")}, loop.Dropped, nil},
	} {
		t.Run(test.name, func(t *testing.T) {
			transcript, requests := run(t, test.policy, test.replies...)
			if transcript.Outcome != test.outcome || !slices.Equal(transcript.Flags, test.flags) || len(requests) != len(test.replies) {
				t.Errorf("got %s %v after %d requests (%s), want %s %v after %d",
					transcript.Outcome, transcript.Flags, len(requests), transcript.Detail, test.outcome, test.flags, len(test.replies))
			}
			if fellBack := test.outcome == loop.Fallback; fellBack != (transcript.FallbackMessage != "") || fellBack != (transcript.Detail != "") {
				t.Errorf("fallback message %q, detail %q", transcript.FallbackMessage, transcript.Detail)
			}
		})
	}
}

func wantContains(t *testing.T, text string, parts ...string) {
	t.Helper()
	for _, part := range parts {
		if !strings.Contains(text, part) {
			t.Errorf("%q is missing from %q", part, text)
		}
	}
}

func last(request chat.Request, back int) chat.Message {
	return request.Messages[len(request.Messages)-1-back]
}

func TestEveryCallOfABatchIsAnswered(t *testing.T) {
	_, requests := run(t, policy("feedback"), calls(boGood, adaBad, chat.Call{Name: "reserve"}), text("Sorry."))
	turn := requests[1].Messages[1:]
	for i, call := range turn[0].Calls {
		if result := turn[1+i]; result.Role != chat.ToolRole || result.CallID != call.ID || call.ID == "" {
			t.Errorf("call %d is answered by %+v", i, result)
		}
	}
	wantContains(t, turn[1].Content, "Not run", "valid")
	wantContains(t, turn[2].Content, "minutes", "15")
	wantContains(t, turn[3].Content, "book", "lookup")
	wantContains(t, turn[4].Content, "fix only what is wrong", "rather than invent")
}

func TestFeedbackSettings(t *testing.T) {
	failing := slices.Repeat([]chat.Reply{calls(adaBad)}, 4)

	_, requests := run(t, policy("resample"), failing...)
	for i, request := range requests[1:] {
		if len(request.Messages) != 1 || request.Options.Seed != i+1 || request.Options.Temperature != 0.7 {
			t.Errorf("resample %d sent %+v", i+1, request)
		}
	}

	_, requests = run(t, policy("feedback", func(p *config.Policy) { p.Feedback = config.Generic }), failing...)
	if strings.Contains(last(requests[1], 1).Content, "minutes") {
		t.Error("generic feedback names the field")
	}

	_, requests = run(t, policy("feedback", func(p *config.Policy) { p.Restate = true }), failing...)
	wantContains(t, last(requests[2], 0).Content, conversation[0].Content)

	_, requests = run(t, policy("feedback", func(p *config.Policy) {
		p.Feedback, p.InstructionRole, p.Instruction, p.TemperatureStep, p.Example, p.Reveal = config.WithSchema, chat.System, "Again.", 0.1, true, true
	}), failing...)
	wantContains(t, last(requests[1], 1).Content, `"minimum":15`)
	if got := last(requests[2], 0); got.Role != chat.System || got.Content != "Again." {
		t.Errorf("instruction %+v", got)
	}
	wantContains(t, last(requests[3], 0).Content, "x@example.org")
	if got := requests[3].Options.Temperature; got != 0.3 {
		t.Errorf("third retry at temperature %v", got)
	}
	if string(requests[0].Tools[0].Parameters) != string(tools(t).Tools(true)[0].Parameters) {
		t.Error("the tools were not revealed")
	}
}

func TestDecodedRetries(t *testing.T) {
	nested := chat.Call{Name: "book", Arguments: `{"who":"ada@example.com","minutes":30,"room":{"name":"Elm","floor":"top"},"extra":1}`}
	for _, test := range []struct {
		name, policy string
		first        chat.Reply
		answer       string
		outcome      loop.Outcome
		accepted     []string
	}{
		{"constrained", "constrained", calls(boGood, adaBad), `{"name":"book","arguments":` + adaGood.Arguments + `}`, loop.Healed, []string{boGood.Arguments, adaGood.Arguments}},
		{"constrained can ask", "constrained", calls(short), `{"ask_user":"Which order?"}`, loop.Asked, nil},
		{"patch can ask", "patch", calls(short), `{"ask_user":"Which order?"}`, loop.Asked, nil},
		{"patch ignores valid fields", "patch", calls(adaBad), `{"minutes":30,"who":"eve@example.com"}`, loop.Healed, []string{`{"minutes":30,"who":"ada@example.com"}`}},
		{"patch keeps nested values", "patch", calls(nested), `{"room":{"name":"Oak","floor":9007199254740993}}`, loop.Healed,
			[]string{`{"minutes":30,"room":{"floor":9007199254740993,"name":"Elm"},"who":"ada@example.com"}`}},
		{"patch of two calls", "patch", calls(adaBad, short), `{"call_1":{"minutes":30},"call_2":{"orderId":"ORD-048213"}}`, loop.Healed,
			[]string{`{"minutes":30,"who":"ada@example.com"}`, padded.Arguments}},
		{"patch of an unreadable call asks for all of it", "patch", calls(chat.Call{Name: "book", Arguments: "ada"}),
			`{"name":"book","arguments":` + adaGood.Arguments + `}`, loop.Healed, []string{adaGood.Arguments}},
		{"cut-off JSON is a failure, not words", "patch", calls(adaBad), `{"minutes": 3`, loop.Fallback, nil},
	} {
		t.Run(test.name, func(t *testing.T) {
			transcript, requests := run(t, policy(test.policy, func(p *config.Policy) { p.Retries = 1 }), test.first, text(test.answer))
			var accepted []string
			for _, call := range transcript.Accepted() {
				accepted = append(accepted, call.Arguments)
			}
			if transcript.Outcome != test.outcome || !slices.Equal(accepted, test.accepted) {
				t.Errorf("got %s %q, want %s %q", transcript.Outcome, accepted, test.outcome, test.accepted)
			}
			if requests[0].Format != nil || !json.Valid(requests[1].Format) {
				t.Errorf("formats %s and %s", requests[0].Format, requests[1].Format)
			}
			wantContains(t, string(requests[1].Format), "ask_user")
		})
	}
}

func TestHelpers(t *testing.T) {
	helper := func(replies ...chat.Reply) chat.ConfiguredModel {
		return chat.ConfiguredModel{ModelConfig: chat.ModelConfig{ModelInfo: chat.ModelInfo{Name: "big"}}, Model: &script{replies: replies}}
	}
	l := loop.Loop{Tools: tools(t), Model: helper(calls(adaBad), calls(adaBad2)), Stronger: helper(calls(adaGood))}
	l.Policy = policy("feedback", func(p *config.Policy) { p.Retries, p.EscalateTo = 2, "big" })
	if got := l.Run(t.Context(), conversation, nil); got.Outcome != loop.Escalated || got.Steps[0].Attempts[2].Model != "big" {
		t.Errorf("escalation gave %+v", got)
	}

	l = loop.Loop{Tools: tools(t), Model: helper(calls(adaBad)), StandIn: helper(calls(adaGood))}
	l.Policy = policy("feedback", func(p *config.Policy) { p.StandIn = "big" })
	got := l.Run(t.Context(), conversation, nil)
	if got.Outcome != loop.Error || *got.StandIn != (loop.StandIn{Model: "big", Outcome: loop.Healed}) || len(got.Accepted()) != 1 {
		t.Errorf("stand-in gave %+v", got)
	}

	if got, _ := run(t, policy("feedback"), calls(adaBad)); got.Outcome != loop.Error || !strings.Contains(got.Detail, "refused") {
		t.Errorf("outage gave %+v", got)
	}
}

type echoTools struct{ recovery loop.Recovery }

func (e echoTools) Execute(_ context.Context, calls []chat.Call) []loop.Execution {
	return slices.Repeat([]loop.Execution{{Output: "result", Status: loop.Succeeded, Recovery: e.recovery}}, len(calls))
}

func TestRunThrough(t *testing.T) {
	through := func(executor loop.Executor, replies ...chat.Reply) loop.Transcript {
		p := policy("feedback", func(p *config.Policy) { p.Retries, p.MaxSteps = 1, 2 })
		l := loop.Loop{Tools: tools(t), Policy: p, Model: chat.ConfiguredModel{Model: &script{replies: replies}}, Executor: executor}
		return l.Run(t.Context(), conversation, nil)
	}
	// Each step has the one retry: a success resets the budget.
	got := through(echoTools{}, calls(adaBad), calls(adaGood), calls(short), calls(padded), text("All done."))
	if got.Outcome != loop.Healed || len(got.Steps) != 2 || got.Answer != "All done." || len(got.Accepted()) != 2 {
		t.Errorf("two steps gave %+v", got)
	}
	if got := through(echoTools{}, calls(adaGood), calls(adaGood), calls(adaGood)); got.Outcome != loop.Fallback || len(got.Steps) != 2 {
		t.Errorf("a runaway loop gave %+v", got)
	}
	if got := through(echoTools{loop.ByEnding}, calls(adaGood)); got.Outcome != loop.Valid || got.FallbackMessage != "result" {
		t.Errorf("a tool that ends the trial gave %+v", got)
	}
}

func TestFollowStopsAtTheEndOfTheStep(t *testing.T) {
	var attempts []loop.Attempt
	for _, reply := range []chat.Reply{calls(adaBad), calls(adaGood), text("Done.")} {
		attempts = append(attempts, loop.Judge(tools(t), reply))
	}
	if step := loop.Follow(conversation, attempts); step.Outcome != loop.Healed || len(step.Attempts) != 2 {
		t.Errorf("got %s after %d", step.Outcome, len(step.Attempts))
	}
	if step := loop.Follow(conversation, attempts[:1]); step.Outcome != loop.Fallback {
		t.Errorf("a log that ends on a failure gave %s", step.Outcome)
	}
}

func TestOnlyValidCallsGetThrough(t *testing.T) {
	set := tools(t)
	call := rapid.SampledFrom([]chat.Call{adaGood, adaBad, adaText, boGood, short, padded, {Name: "x"}, {Name: "book", Arguments: "{"}, {Arguments: "{}"}})
	reply := rapid.OneOf(
		rapid.Map(rapid.SliceOfN(call, 0, 3), func(list []chat.Call) chat.Reply { return calls(list...) }),
		rapid.Map(rapid.SampledFrom([]string{"Who?", "No.", `{"minutes":30}`, `{"name":"book"}`, `{"call_1":3}`, "<tool_call>{"}), text))
	proptest.Check(t, func(t *rapid.T) {
		p := rapid.SampledFrom(config.Presets()).Draw(t, "policy")
		model := &script{replies: rapid.SliceOfN(reply, 10, 10).Draw(t, "replies")}
		transcript := loop.Loop{Tools: set, Policy: p, Model: chat.ConfiguredModel{Model: model}}.Run(context.Background(), conversation, nil)
		if step := transcript.Steps[0]; transcript.Outcome == loop.Error || len(step.Attempts) > p.Retries+1 || len(model.requests) != len(step.Attempts)+len(step.Checks) {
			t.Fatalf("%s after %d requests", transcript.Outcome, len(model.requests))
		}
		for _, accepted := range transcript.Accepted() {
			if issues, _ := set.Validate(accepted); len(issues) > 0 {
				t.Fatalf("%v got through with %v", accepted, issues)
			}
		}
		unanswered := map[string]bool{}
		for _, message := range model.requests[len(model.requests)-1].Messages {
			for _, call := range message.Calls {
				unanswered[call.ID] = true
			}
			delete(unanswered, message.CallID)
		}
		if len(unanswered) > 0 {
			t.Fatalf("no result for %v", unanswered)
		}
	})
}

func TestPartOfAValueDoesNotGroundIt(t *testing.T) {
	lookup := chat.Call{Name: "lookup", Arguments: `{"orderId":"ORD-123456"}`}
	for _, test := range []struct {
		said        string
		first, then chat.Call
		ungrounded  bool
	}{
		{"Where is ORD-1234567?", short, lookup, true},
		{"Not ORD-1234567 but ord-123456", short, lookup, false},
		{"Where is order 123456?", short, lookup, false},
		{"Where is order 1234567?", short, lookup, true},
		{"注文ORD-123456はどこ", short, lookup, false},
		{"Book nada@example.com", chat.Call{Name: "book", Arguments: "{}"}, adaGood, true},
		{`{"to": "Ada\nada@example.com"}`, chat.Call{Name: "book", Arguments: "{}"}, adaGood, false},
	} {
		model := &script{replies: []chat.Reply{calls(test.first), calls(test.then)}}
		l := loop.Loop{Tools: tools(t), Policy: policy("feedback"), Model: chat.ConfiguredModel{Model: model}}
		transcript := l.Run(t.Context(), []chat.Message{{Role: chat.User, Content: test.said}}, nil)
		if transcript.Outcome != loop.Healed || slices.Contains(transcript.Flags, loop.Ungrounded) != test.ungrounded {
			t.Errorf("%q: %s with flags %v", test.said, transcript.Outcome, transcript.Flags)
		}
	}
}

func TestForgetShowsOnlyTheLatestErrors(t *testing.T) {
	forgetful := policy("feedback", func(p *config.Policy) { p.Forget = true })
	_, requests := run(t, forgetful, calls(adaBad), calls(adaBad2), calls(adaGood))
	if got := requests[2].Messages; len(got) != 2 || !reflect.DeepEqual(got[0], conversation[0]) {
		t.Fatalf("the second retry sent %+v", got)
	}
	wantContains(t, last(requests[2], 0).Content, "minutes", "6")

	_, requests = run(t, forgetful, calls(boGood, adaBad), calls(boGood, adaGood))
	if got := requests[1].Messages[1].Calls; len(got) != 2 {
		t.Errorf("a batch was echoed as %+v", got)
	}
}

func TestAnIDFromAWorkedExampleIsAGuess(t *testing.T) {
	for system, want := range map[string]bool{"The open order is ORD-048213.": false, "<examples>Look up ORD-048213.</examples>": true} {
		model := chat.ConfiguredModel{Model: &script{replies: []chat.Reply{calls(short), calls(padded)}}}
		said := append([]chat.Message{{Role: chat.System, Content: system}}, conversation...)
		transcript := loop.Loop{Tools: tools(t), Policy: policy("feedback"), Model: model}.Run(t.Context(), said, nil)
		if slices.Contains(transcript.Flags, loop.Ungrounded) != want {
			t.Errorf("after %q the flags are %v", system, transcript.Flags)
		}
	}
}

func TestGroundedRefusesAGuess(t *testing.T) {
	grounded := func(p *config.Policy) { p.Grounded = true }
	decoded := func(call chat.Call) chat.Reply {
		return text(`{"name":"` + call.Name + `","arguments":` + call.Arguments + `}`)
	}
	transcript, requests := run(t, policy("constrained", grounded), calls(short), decoded(padded), text(`{"ask_user":"Which order?"}`))
	if transcript.Outcome != loop.Asked || len(transcript.Accepted()) > 0 || strings.Contains(string(requests[2].Format), "orderId") {
		t.Errorf("got %s, after a retry under %s", transcript.Outcome, requests[2].Format)
	}
	wantContains(t, last(requests[2], 1).Content, "ORD-048213")
	wantContains(t, last(requests[2], 0).Content, "Ask the user", "orderId")

	transcript, _ = run(t, policy("feedback", grounded), calls(short), calls(padded), calls(padded), calls(padded))
	if transcript.Outcome != loop.Fallback {
		t.Errorf("a guess that was repeated gave %s", transcript.Outcome)
	}
	transcript, _ = run(t, policy("constrained", grounded), calls(chat.Call{Name: "book", Arguments: "{}"}), decoded(adaGood))
	if transcript.Outcome != loop.Healed {
		t.Errorf("an address that the user gave ended as %s", transcript.Outcome)
	}
}
