package loop_test

import (
	"flag"
	"fmt"
	"os"
	"slices"
	"strings"
	"testing"

	"github.com/google/go-cmp/cmp"

	"toolmend/internal/chat"
	"toolmend/internal/config"
	"toolmend/internal/loop"
)

var update = flag.Bool("update", false, "rewrite wording.golden")

const wordingTools = `[
 {"name": "order", "toolmend": {"example": {"id": "ORD-000001", "count": 2}},
  "parameters": {"type": "object", "additionalProperties": false, "required": ["id", "count"], "properties": {
   "id": {"type": "string", "pattern": "^ORD-\\d{6}$"}, "count": {"type": "integer", "minimum": 1},
   "size": {"enum": ["small", "large"]}, "email": {"type": "string", "format": "email"},
   "day": {"type": "string", "format": "date", "description": "Day of delivery"}, "gift": {"type": "boolean"},
   "note": {"type": "string", "maxLength": 5}, "tags": {"type": "array", "uniqueItems": true}}}}]`

// TestWording writes out what the loop adds to a conversation, for each kind
// of fault and each setting that speaks. After a change of wording, run it with -update.
func TestWording(t *testing.T) {
	order := func(arguments string) chat.Call { return chat.Call{Name: "order", Arguments: arguments} }
	good, low := order(`{"id":"ORD-123456","count":2}`), order(`{"id":"ORD-123456","count":0}`)
	faulty := order(`{"id":"12","size":"huge","email":"bo","day":"soon","gift":1,"note":"far too long","tags":[1,1],"colour":"red"}`)
	with := func(name string, change func(*config.Policy)) config.Policy { return policy(name, change) }
	var written strings.Builder
	for _, scene := range []struct {
		name    string
		policy  config.Policy
		replies []chat.Reply
	}{
		{"every kind of issue at a field", policy("feedback"), []chat.Reply{calls(faulty)}},
		{"a half-valid batch", policy("feedback"), []chat.Reply{calls(good, low)}},
		{"an unknown tool", policy("feedback"), []chat.Reply{calls(chat.Call{Name: "buy", Arguments: "{}"})}},
		{"malformed JSON", policy("feedback"), []chat.Reply{calls(order(`{"id": `))}},
		{"a call as text", policy("feedback"), []chat.Reply{text(`order(id="ORD-123456", count=2)`)}},
		{"a call inside a sentence", policy("best"), []chat.Reply{text(`I will not run order(id="ORD-123456", count=2) yet.`)}},
		{"an empty reply", policy("feedback"), []chat.Reply{{}}},
		{"a reply that the server refused", policy("feedback"), []chat.Reply{{Refusal: "bad output"}}},
		{"a reply cut off", policy("feedback"), []chat.Reply{{Content: "Well", FinishReason: chat.FinishLength}}},
		{"a call cut off", policy("feedback"), []chat.Reply{{Calls: []chat.Call{order(`{"id": "OR`)}, FinishReason: chat.FinishLength}}},
		{"generic feedback", with("feedback", func(p *config.Policy) { p.Feedback = config.Generic }), []chat.Reply{calls(low)}},
		{"schema, example and restate", with("feedback", func(p *config.Policy) {
			p.Feedback, p.Retries, p.Example, p.Restate = config.WithSchema, 1, true, true
		}), []chat.Reply{calls(low)}},
		{"nudge", with("feedback", func(p *config.Policy) { p.Nudge = true }), []chat.Reply{calls(low), text("Done.")}},
		{"constrained, for two calls", policy("constrained"), []chat.Reply{calls(low, low)}},
		{"patch", policy("patch"), []chat.Reply{calls(low)}},
		{"grounded", with("patch", func(p *config.Policy) { p.Grounded = true }), []chat.Reply{calls(order(`{"count":2}`)), text(`{"id":"ORD-999999"}`)}},
		{"a doubted value", policy("best"), []chat.Reply{calls(order(`{"id":"ORD-123456","count":2,"day":"2026-03-12"}`))}},
		{"an option never asked for", policy("best"), []chat.Reply{calls(order(`{"id":"ORD-123456","count":2,"day":"2026-03-13","gift":true}`))}},
		{"a reply with no call", policy("best"), []chat.Reply{text("It is on its way.")}},
	} {
		asked := []chat.Message{{Role: chat.User, Content: "Order ORD-123456 again, a count of 2, for next Friday."}}
		model := &script{replies: scene.replies}
		l := loop.Loop{Tools: toolsFrom(t, wordingTools), Policy: scene.policy, Clock: tuesday, Model: chat.ConfiguredModel{Model: model}}
		l.Run(t.Context(), asked, nil)
		if len(model.requests) <= len(scene.replies) {
			t.Fatalf("%s: the loop sent nothing more", scene.name)
		}
		request := model.requests[len(model.requests)-1]
		fmt.Fprintf(&written, "== %s\n", scene.name)
		for _, message := range slices.DeleteFunc(request.Messages[1:], func(m chat.Message) bool { return m.Content == "" }) {
			fmt.Fprintf(&written, "[%s] %s\n", message.Role, message.Content)
		}
		if request.Format != nil {
			fmt.Fprintf(&written, "[format] %s\n", request.Format)
		}
	}
	if *update {
		if err := os.WriteFile("wording.golden", []byte(written.String()), 0o644); err != nil {
			t.Fatal(err)
		}
	}
	golden, err := os.ReadFile("wording.golden")
	if diff := cmp.Diff(string(golden), written.String()); err != nil || diff != "" {
		t.Errorf("the wording has changed; if that is meant, run go test ./internal/loop -run Wording -update (%v)\n%s", err, diff)
	}
}
