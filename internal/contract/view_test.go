package contract

import (
	"slices"
	"strings"
	"testing"

	"toolmend/internal/chat"
)

const order = `{"type":"object","additionalProperties":false,"required":["id"],
	"$defs":{"place":{"type":"object","properties":{"zip":{"type":"string","pattern":"^\\d{5}$"}},"required":["zip"]}},
	"properties":{
		"id":{"type":"string","description":"The order.","pattern":"^ORD-\\d{6}$","errorMessage":"ask"},
		"to":{"anyOf":[{"$ref":"#/$defs/place"},{"type":"null"}],"default":null},
		"stops":{"type":"array","maxItems":2,"items":{"$ref":"#/$defs/place"}},
		"qty":{"type":"integer","minimum":1,"maximum":9,"description":"At most 9"},
		"mode":{"const":"fast"},
		"size":{"enum":["s","m"],"default":"s"}}}`

const orderRule = `"rules":[{"check":"qty != 7","message":"never seven","field":"qty"}]`

func TestRevealSurvivesOllama(t *testing.T) {
	set := mustCompile(t, order, orderRule)
	tool := set.Lookup("f")
	for field, want := range map[string]string{
		"id":    `{"type":"string","description":"The order; \"ORD-\" followed by 6 digits"}`,
		"to":    `{"type":["object","null"],"properties":{"zip":{"type":"string","description":"5 digits"}},"required":["zip"]}`,
		"stops": `{"type":"array","items":{"type":"object","properties":{"zip":{"type":"string","pattern":"^\\d{5}$"}},"required":["zip"]},"description":"at most 2 items"}`,
		"qty":   `{"type":"integer","description":"At most 9; from 1 to 9; never seven"}`,
		"mode":  `{"enum":["fast"]}`,
		"size":  `{"enum":["s","m"],"description":"default \"s\""}`,
	} {
		if got := string(tool.FieldSchema(field, View{Stripped: true, Revealed: true})); got != want {
			t.Errorf("%s: got %s", field, got)
		}
	}
	revealed := set.Tools(true)[0]
	if text := string(revealed.Parameters); revealed.Description != "no other fields" || strings.Contains(text, "$ref") || strings.Contains(text, "errorMessage") {
		t.Errorf("got %q, %s", revealed.Description, text)
	}
}

func TestRevealOfDeepArraysEnds(t *testing.T) {
	deep := strings.Repeat(`{"type":"array","items":`, 100) + `{}` + strings.Repeat(`}`, 100)
	revealed := mustCompile(t, `{"additionalProperties":`+deep+`}`, "").Tools(true)[0]
	if got := strings.Count(revealed.Description, "an array"); got != 100 {
		t.Errorf("%d arrays are described", got)
	}
}

func TestFieldSchema(t *testing.T) {
	tool := mustCompile(t, order, "").Lookup("f")
	for _, c := range []struct {
		field string
		view  View
		want  string
	}{
		{"to.zip", View{}, `{"type":"string","pattern":"^\\d{5}$"}`},
		{"to.zip", View{Stripped: true}, `{}`},
		{"to", View{Stripped: true}, `{"anyOf":[{},{"type":"null"}]}`},
		{"stops[].zip", View{Stripped: true}, `{"type":"string","pattern":"^\\d{5}$"}`},
		{"gone", View{}, ``},
	} {
		if got := string(tool.FieldSchema(c.field, c.view)); got != c.want {
			t.Errorf("%s in %+v: got %s", c.field, c.view, got)
		}
	}
}

func TestHides(t *testing.T) {
	set := mustCompile(t, order, orderRule)
	for arguments, hidden := range map[string]bool{
		`"size":"x"`: false, `"qty":"1"`: false, `"qty":10`: false, `"stops":[{}]`: false, `"stops":[{"zip":"1"}]`: false,
		`"qty":0`: true, `"qty":7`: true, `"mode":"x"`: true, `"to":{}`: true, `"to":{"zip":1}`: true, `"to":"x"`: true, `"other":1`: true,
	} {
		issues := validate(set, `{"id":"ORD-000001",`+arguments+`}`)
		if len(issues) != 1 {
			t.Fatalf("%s: %+v", arguments, issues)
		}
		issue := issues[0]
		if set.Hides(View{Stripped: true}, issue) != hidden || set.Hides(View{Stripped: true, Revealed: true}, issue) ||
			set.Hides(View{}, issue) != (issue.Kind == "rule") {
			t.Errorf("%s: hidden by Ollama should be %v, by reveal never, and as written only for a rule", arguments, hidden)
		}
	}
}

func TestTemplateHidesMore(t *testing.T) {
	set := mustCompile(t, `{"required":["type"],"properties":{"type":{"type":"string"},"size":{"type":"integer","enum":[1,2]},
		"stated":{"type":"integer","enum":[1,2],"description":"1 or 2"},"mode":{"enum":["a"]},
		"n":{"anyOf":[{"type":"integer"},{"type":"boolean"}]},"box":{"properties":{"type":{"type":"string"}}}}}`, "")
	gemma := chat.ModelInfo{StripsSchemas: true, DroppedKeywords: "$defs anyOf " + chat.NonStringEnum, DroppedParameters: "description type"}
	for arguments, hidden := range map[string]bool{
		`{}`: true, `{"type":"a","size":3}`: true, `{"type":"a","n":"x"}`: true, `{"type":"a","box":{"type":1}}`: true,
		`{"type":"a","size":"1"}`: false, `{"type":"a","stated":3}`: false, `{"type":"a","mode":"b"}`: false,
	} {
		issue := validate(set, arguments)[0]
		if set.Hides(ViewOf(gemma, false), issue) != hidden || set.Hides(ViewOf(gemma, true), issue) != hidden || set.Hides(View{Stripped: true}, issue) {
			t.Errorf("%s: hidden should be %t by the template, revealed or not, and false without it", arguments, hidden)
		}
	}
	tool := set.Lookup("f")
	if got := string(tool.FieldSchema("size", ViewOf(gemma, false))); got != `{"type":"integer"}` {
		t.Errorf("size is shown as %s", got)
	}
	if got := tool.Fields(ViewOf(gemma, false))[1]; got.Field != "type" || got.Hidden[0].Keyword != WholeField {
		t.Errorf("got %+v", got)
	}
}

func TestWithDescription(t *testing.T) {
	spec := mustCompile(t, withX(pets), "").Specs()[0]
	edited, err := spec.WithDescription("x.kind", "The species.")
	if want := strings.NewReplacer(`"cat"`, `"cat","description":"The species."`, `"dog"`, `"dog","description":"The species."`).Replace(string(spec.Parameters)); string(edited.Parameters) != want {
		t.Errorf("got %s, %v", edited.Parameters, err)
	}
	if _, err := spec.WithDescription("y", "Gone."); err == nil {
		t.Error("a field that is not there was described")
	}
}

func TestDecodingSchema(t *testing.T) {
	for schema, want := range map[string]string{
		`{"type":"string","pattern":"^ORD-\\d{6}$","description":"d"}`:    `{"type":"string","pattern":"^ORD-[0-9]{6}$"}`,
		`{"type":"string","pattern":"^\\+[\\w.-]+$"}`:                     `{"type":"string","pattern":"^[+][.0-9A-Z_a-z-]+$"}`,
		`{"type":"string","pattern":"\\d","maxLength":9000}`:              `{"type":"string"}`,
		`{"type":"string","format":"email","pattern":"` + zodEmail + `"}`: `{"type":"string"}`,
		`{"type":"integer","minimum":1.0,"maximum":9007199254740991}`:     `{"type":"integer","minimum":1}`,
		`{"type":"string","format":"date","nullable":true}`:               `{"anyOf":[{"type":"string","format":"date"},{"type":"null"}]}`,
		`{"allOf":[{"type":"number","minimum":1},{"type":"integer"}]}`:    `{"type":"integer","minimum":1}`,
		`{"$ref":"#"}`: `{"type":"object"}`,
	} {
		got := string(mustCompile(t, withX(schema), "").Lookup("f").DecodingSchema())
		if got != `{"type":"object","properties":{"x":`+want+`},"additionalProperties":false}` {
			t.Errorf("%s: got %s", schema, got)
		}
	}
	const want = `{"type":"object","properties":{"title":{"type":"string","minLength":3},"priority":{"type":"string","enum":["low","high"]}},"required":["title","priority"],"additionalProperties":false}`
	if got := string(mustCompile(t, meeting, "").Lookup("f").DecodingSchema("priority", "title")); got != want {
		t.Errorf("two fields: got %s", got)
	}
}

func TestNodeLooksThroughCombinators(t *testing.T) {
	root := mustCompile(t, order, "").Lookup("f").Schema()
	pet := mustCompile(t, withX(pets), "").Lookup("f").Schema().Property("x")
	var anything *Node
	for claim, holds := range map[string]bool{
		"types":          slices.Equal(root.Property("to").Types(), []string{"object", "null"}),
		"implied type":   slices.Equal(root.Property("mode").Types(), []string{"string"}),
		"order":          slices.Equal(pet.Properties(), []string{"kind", "lives", "barks"}),
		"enum":           slices.Equal(pet.Property("kind").Enum(), []any{"cat", "dog"}),
		"joined accepts": pet.Property("kind").Accepts("dog") && !pet.Property("kind").Accepts("eel"),
		"required":       pet.Required("kind") && !pet.Required("barks") && root.Property("to").Required("zip"),
		"closed":         root.Member("other") == nil,
		"field":          root.Field("stops[].zip").Accepts("12345") && root.Field("stops.zip") == nil,
		"nil":            anything.Accepts(1) && anything.Types() == nil && anything.Item(0).Property("a") == nil,
	} {
		if !holds {
			t.Errorf("%s does not hold", claim)
		}
	}
}
