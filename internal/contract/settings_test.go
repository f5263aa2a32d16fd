package contract

import (
	"testing"

	"toolmend/internal/jsonval"
)

func TestRules(t *testing.T) {
	const schema = `{"properties":{"start":{"type":"string","format":"date-time"},"end":{"type":"string","format":"date-time"},
		"date":{"type":"string"},"from":{"type":"string"},"to":{"type":"string"},"count":{"type":"integer","default":5},
		"id":{"type":"integer"},"email":{"type":"string"},"phone":{"type":["string","null"]},"x-y":{},
		"box":{"properties":{"w":{"type":"number"}}},"items":{"items":{"properties":{"qty":{"type":"integer"}}}}}}`
	for _, c := range []struct{ check, arguments, want string }{
		{`box.w + 0.2 == 0.3 && box.w * 3 == 0.3 && 0.3 / box.w == 3`, `{"box":{"w":0.1}}`, ""},
		{`box.w - 100 == 0.1 && 100 - box.w == -0.1`, `{"box":{"w":100.1}}`, ""},
		{`sum([box.w, 0.2]) <= 0.3`, `{"box":{"w":0.1}}`, ""},
		{`box.w + 0.01 <= 12345678901.23`, `{"box":{"w":12345678901.23}}`, "rule:"},
		{`end > start`, `{"start":"2026-01-01T10:00:00+02:00","end":"2026-01-01T09:00:00Z"}`, ""},
		{`end > start`, `{"start":"2026-01-01T09:00:00Z","end":"2026-01-01T10:00:00+02:00"}`, "rule:"},
		{`end != start`, `{"start":"2026-01-01T08:00:00Z","end":"2026-01-01T10:00:00+02:00"}`, "rule:"},
		{`end > start`, `{"start":"2026-01-01T09:00:00Z"}`, ""},
		{`end > start`, `{"start":"2026-01-01T09:00:00Z","end":"noon"}`, "format:end"},
		{`end - start <= duration('1h')`, `{"start":"2026-01-01T09:00:00Z","end":"2026-01-01T10:30:00Z"}`, "rule:"},
		{`end <= start + duration('2h')`, `{"start":"2026-01-01T09:00:00Z","end":"2026-01-01T10:30:00Z"}`, ""},
		{`date(date).Weekday().String() != 'Sunday'`, `{"date":"2026-03-01"}`, "rule:"},
		{`date(date).Weekday().String() != 'Sunday'`, `{"date":"2026-03-02"}`, ""},
		{`date(date).Year() > 2000`, `{"date":"soon"}`, "rule:"},
		{`from != to`, `{"from":"OSL","to":"OSL","id":"1"}`, "type:id rule:"},
		{`count < 5`, `{}`, "rule:"},
		{`id != 9007199254740992`, `{"id":9007199254740993}`, ""},
		{`email != nil || phone != nil`, `{"phone":null}`, "rule:"},
		{`email != nil || phone != nil`, `{"phone":"1"}`, ""},
		{`email != nil || box.w != nil`, `{"email":"a"}`, ""},
		{`box.w == nil || box.w < 2`, `{}`, ""},
		{`let limit = 2; box.w < limit`, `{"box":{"w":2.5}}`, "rule:"},
		{`box.w < 2`, `{"box":{}}`, ""},
		{`$env['x-y'] == 1`, `{"x-y":1}`, ""},
		{`sum(items, .qty) <= count`, `{"items":[{"qty":2},{"qty":3}]}`, ""},
		{`sum(items, .qty) <= count`, `{"items":[{"qty":3},{"qty":3}]}`, "rule:"},
	} {
		set := mustCompile(t, schema, `"rules":[{"check":"`+c.check+`"}]`)
		if got := kindsAndFields(validate(set, c.arguments)); got != c.want {
			t.Errorf("%s with %s: got %q, want %q", c.check, c.arguments, got, c.want)
		}
	}
}

func TestRuleBlamesItsField(t *testing.T) {
	for field, want := range map[string]string{"box.w": "/box/w box.w: got 3; too wide", "items[].qty": "/items items[].qty: too wide"} {
		set := mustCompile(t, `{"properties":{"box":{"properties":{"w":{}}},"items":{"items":{"properties":{"qty":{}}}}}}`,
			`"rules":[{"check":"box.w < 2","message":"too wide","field":"`+field+`"}]`)
		issues := validate(set, `{"box":{"w":3}}`)
		if len(issues) != 1 || issues[0].Field != field || issues[0].Pointer+" "+issues[0].Message != want {
			t.Errorf("%s: got %+v", field, issues)
		}
	}
}

func TestNormalizer(t *testing.T) {
	if got := (Normalizer{Trim: true, Upper: true, Remove: "$-"}).Apply("$ brk-b "); got != "BRKB" {
		t.Errorf("got %q", got)
	}
}

func TestDefaultsAndInput(t *testing.T) {
	tool := mustCompile(t, `{"$defs":{"line":{"type":"object","properties":{"qty":{"default":1}}}},"properties":{
		"id":{"default":9007199254740993},"note":{"type":"string","default":null},"free":{"type":"object"},
		"open":{"properties":{},"additionalProperties":true},"absent":{"$ref":"#/$defs/line"},
		"first":{"$ref":"#/$defs/line","default":{}},"lines":{"anyOf":[{"type":"array","items":{"$ref":"#/$defs/line"}},{"type":"null"}]},
		"pet":{"oneOf":[{"properties":{"kind":{"const":"cat"},"lives":{"default":9}}},{"properties":{"kind":{"const":"dog"},"barks":{"default":true}}}]}}}`, "").Lookup("f")
	const sent = `{"extra":1,"free":{"a":1},"lines":[{"extra":1},{"qty":null}],"open":{"a":1},"pet":{"kind":"dog"}}`
	args, _ := jsonval.Object(sent)
	const filled = `{"extra":1,"first":{"qty":1},"free":{"a":1},"id":9007199254740993,"lines":[{"extra":1,"qty":1},{"qty":null}],"open":{"a":1},"pet":{"barks":true,"kind":"dog"}}`
	if got := jsonval.Encode(tool.WithDefaults(args)); got != filled {
		t.Errorf("WithDefaults: %s", got)
	}
	const input = `{"first":{"qty":1},"free":{"a":1},"id":9007199254740993,"lines":[{"qty":1},{"qty":null}],"open":{"a":1},"pet":{"barks":true,"kind":"dog"}}`
	if got := jsonval.Encode(tool.Input(args)); got != input {
		t.Errorf("Input: %s", got)
	}
	if got := jsonval.Encode(args); got != sent {
		t.Errorf("the arguments were changed: %s", got)
	}
	endless := mustCompile(t, withX(`{"$ref":"#","default":{}}`), "").Lookup("f")
	if got := jsonval.Encode(endless.WithDefaults(nil)); got != `{"x":{}}` {
		t.Errorf("a recursive default: %s", got)
	}
}
