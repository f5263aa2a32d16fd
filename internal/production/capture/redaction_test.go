package capture

import (
	"strings"
	"testing"

	"toolmend/internal/chat"
	"toolmend/internal/contract"
	"toolmend/internal/jsonval"
	"toolmend/internal/loop"
	"toolmend/internal/production/redact"
)

func captureOf(t *testing.T, properties, prompt string, replies ...string) *Capture {
	t.Helper()
	tools, err := new(contract.Cache).Parse([]byte(`[{"name":"act","parameters":{"type":"object","properties":` + properties + `}}]`))
	if err != nil {
		t.Fatal(err)
	}
	c := &Capture{}
	for _, arguments := range replies {
		c.Turns = append(c.Turns, Turn{
			Key: NewKey(), Tools: tools, Messages: []chat.Message{{Role: chat.User, Content: prompt}},
			Attempt: loop.Judge(tools, chat.Reply{Calls: []chat.Call{{Name: "act", Arguments: arguments}}}),
		})
	}
	return c
}

func TestPrivateFieldsLeaveEveryPartOfACapture(t *testing.T) {
	c := captureOf(t, `{"customer_name":{"enum":["Ada Lovelace","nobody"]},"host":{"type":"string","format":"ipv4"},"pin":{"type":"string"},
		"city":{"type":"string"},"amount":{"type":"integer"}}`, "I am Ada Lovelace in Oslo, code 4821, on gateway7",
		`{"customer_name":"Ada Lovelace","host":"gateway7","city":"Oslo","amount":20}`,
		`{"customer_name":"Ada Lovelace","host":"84.12.9.201","city":"Oslo","amount":20,"pin":"4821"}`)
	c.First().Calls[0].Doubts = []chat.Doubt{{Field: "customer_name", Pointer: "/customer_name", Kind: chat.Unsupported, Message: "Ada Lovel…"}}
	c.Revisions = []loop.Revision{{Field: "customer_name", Action: loop.ModelKept, Message: "Ada Lovel…"}}
	redacted := c.Redacted(new(redact.Rules))
	replay, err := redacted.Case()
	if err != nil || replay.Expect == nil {
		t.Fatalf("got %+v, %v", replay, err)
	}
	stored := jsonval.Encode(redacted.Turns[0].Calls) + jsonval.Encode(redacted.Revisions) + jsonval.Encode(replay.Tools) +
		jsonval.Encode(replay.Messages) + jsonval.Encode(replay.Expect)
	for text, kept := range map[string]bool{"Lovel": false, "4821": false, "gateway7": false, "84.12": false, "in Oslo": true, `"amount":20`: true} {
		if strings.Contains(stored, text) != kept {
			t.Errorf("%s should be kept: %t, in %s", text, kept, stored)
		}
	}
}

func TestMapKeyedByAddressKeepsItsFields(t *testing.T) {
	c := captureOf(t, `{"teams":{"type":"array","items":{"additionalProperties":{"properties":{"level":{"type":"integer"}}}}}}`,
		"Add sam.okoro@corp.io", `{"teams":[{"sam.okoro@corp.io":{"level":"high"}}]}`)
	redacted := c.Redacted(new(redact.Rules))
	address := strings.TrimPrefix(redacted.First().Messages[0].Content, "Add ")
	issue := redacted.First().Calls[0].Issues[0]
	if redacted.First().Altered || issue.Field != "teams[]."+address+".level" || issue.Pointer != "/teams/0/"+address+"/level" || strings.Contains(address, "okoro") {
		t.Errorf("got %+v", redacted.First())
	}
	for _, version := range []*Capture{c, redacted} {
		fields := version.PublicTally(nil).Tools["act"].Fields
		if group := Group(version.First().Calls); group != "act: teams[].*.level type" || fields["teams[].*.level"].Validity.N != 1 || len(fields) != 4 {
			t.Errorf("group %q, fields %v", group, fields)
		}
	}
}
