package match_test

import (
	"fmt"
	"strings"
	"testing"
	"time"

	"pgregory.net/rapid"

	"toolmend/internal/contract"
	"toolmend/internal/dataset/match"
	"toolmend/internal/jsonval"
	"toolmend/internal/proptest"
)

const schema = `{"type": "object", "required": ["court"], "properties": {
	"court": {"type": "integer"}, "note": {"type": "string"}, "players": {"type": "integer"},
	"cancel_all": {"type": "boolean", "default": false}, "surface": {"enum": ["clay", "grass"], "default": "clay"},
	"day": {"type": "string", "format": "date"}, "at": {"type": "string", "format": "date-time"},
	"code": {"type": "string", "pattern": "^[A-Z]+$"}, "remark": {"anyOf": [{"type": "string"}, {"type": "null"}]},
	"tags": {"type": "array", "items": {"type": "string"}}, "query": {"type": "object"}, "$top": {"type": "integer"},
	"options": {"type": "object", "properties": {"lights": {"type": "boolean", "default": false}}},
	"items": {"type": "array", "items": {"type": "object", "properties": {"qty": {"type": "integer"}, "gift": {"type": "boolean"}}}}}}`

func bookTool(t *testing.T) *contract.Tool {
	t.Helper()
	tools, err := new(contract.Cache).Parse([]byte(`[{"name": "book", "parameters": ` + schema + `}]`))
	if err != nil {
		t.Fatal(err)
	}
	return tools.Lookup("book")
}

func object(t *testing.T, members string) map[string]any {
	t.Helper()
	value, ok := jsonval.Object("{" + members + "}")
	if !ok {
		t.Fatalf("not JSON: %s", members)
	}
	return value
}

// checkDifferences takes rows of expected members, sent members and the differences between them.
func checkDifferences(t *testing.T, rows [][3]string) {
	tool := bookTool(t)
	kinds := map[match.Kind]string{match.WrongValue: "wrong", match.Missing: "missing", match.Extra: "extra"}
	for _, row := range rows {
		want, sent := object(t, row[0]), object(t, row[1])
		if err := match.Check(want, tool.Schema()); err != nil {
			t.Errorf("%s is refused: %v", row[0], err)
		}
		arguments := match.Arguments{Sent: sent, Filled: tool.WithDefaults(sent), Schema: tool.Schema(), Zone: time.FixedZone("", 3600)}
		var found []string
		for _, difference := range arguments.Compare(want).Differences {
			found = append(found, kinds[difference.Kind]+" "+difference.Field)
		}
		if got := strings.Join(found, ", "); got != row[2] {
			t.Errorf("expected {%s}, sent {%s}: got %q, want %q", row[0], row[1], got, row[2])
		}
	}
}

func TestUnlistedArguments(t *testing.T) {
	checkDifferences(t, [][3]string{
		{``, `"cancel_all": true`, "extra cancel_all"},
		{``, `"cancel_all": false, "surface": "clay", "options": {"lights": false}`, ""},
		{``, `"court": 2, "note": "window side", "remark": "thanks"`, ""},
		{``, `"remark": null`, ""},
		{``, `"surface": "grass", "players": 2`, "extra players, extra surface"},
		{``, `"day": "2026-03-02", "code": "AB", "tags": ["x"]`, "extra code, extra day, extra tags"},
		{`"options": {}`, `"options": {"lights": true}`, "extra options.lights"},
		{`"items": [{"qty": 1}]`, `"items": [{"qty": 1, "gift": true}]`, "extra items[].gift"},
		{`"$only": false`, `"cancel_all": true`, ""},
		{`"$only": false, "options": {}`, `"options": {"lights": true}`, ""},
		{`"options": {"$only": false}`, `"options": {"lights": true}, "players": 2`, "extra players"},
		{`"$only": true`, `"note": "x", "cancel_all": false`, "extra cancel_all, extra note"},
		{`"players": {"$optional": true}`, `"players": 9`, ""},
	})
}

func TestMatchers(t *testing.T) {
	checkDifferences(t, [][3]string{
		{`"court": 2, "players": 4`, `"court": 3`, "wrong court, missing players"},
		{`"items": [{"qty": 1}, {"qty": 2}]`, `"items": [{"qty": 1}, {"qty": 3}]`, "wrong items[].qty"},
		{`"tags": ["a", "b"]`, `"tags": ["b", "a"]`, "wrong tags"},
		{`"tags": {"$unordered": [{"$any": ["a", "b"]}, "a"]}`, `"tags": ["a", "b"]`, ""},
		{`"tags": {"$unordered": ["a", "b"]}`, `"tags": ["a", "a"]`, "wrong tags"},
		{`"tags": {"$unordered": ["a"]}`, `"tags": ["a", "b"]`, "wrong tags"},
		{`"tags": {"$contains": "b"}`, `"tags": ["a", "b"]`, ""},
		{`"tags": {"$contains": "b"}`, `"tags": ["ab"]`, "wrong tags"},
		{`"note": {"$contains": ["late", "key"]}`, `"note": "key for the late slot"`, ""},
		{`"note": {"$contains": "Key"}`, `"note": "the key"`, "wrong note"},
		{`"note": {"$contains": "Key", "$loose": true}`, `"note": "the key"`, ""},
		{`"note": {"$contains": "key"}`, ``, "missing note"},
		{`"note": {"$regex": "^B-\\d+$"}`, `"note": "B-17"`, ""},
		{`"note": {"$regex": "^B-\\d+$"}`, `"note": "B-17x"`, "wrong note"},
		{`"players": {"$between": [2, 4]}`, `"players": 4`, ""},
		{`"players": {"$between": [2, 4]}`, `"players": 5`, "wrong players"},
		{`"players": {"$between": [2, null], "$optional": true}`, ``, ""},
		{`"players": {"$between": [null, 9007199254740992]}`, `"players": 9007199254740993`, "wrong players"},
		{`"at": {"$between": ["2026-03-02T09:00", "2026-03-02T10:00"]}`, `"at": "2026-03-02T08:30:00Z"`, ""},
		{`"at": {"$between": ["2026-03-02", "2026-03-02"]}`, `"at": "2026-03-02T23:30:00Z"`, "wrong at"},
		{`"query": {"age": {"$gte": 18}}, "$top": 3`, `"query": {"age": {"$gte": 18}}, "$top": 3`, ""},
		{`"query": {"name": {"$regex": "^A"}}`, `"query": {"name": {"$regex": "^A"}}`, ""},
		{`"query": {"name": {"$regex": "^A"}}`, `"query": {"name": "Ada"}`, "wrong query.name"},
		{`"query": {"name": {"$regex": "^A", "$optional": false}}`, `"query": {"name": "Ada"}`, ""},
		{`"query": {"$literal": {"$any": [1]}}`, `"query": {"$any": [1]}`, ""},
		{`"query": {"$literal": {"a": 1}}`, `"query": {"a": 1, "b": "x"}`, "extra query.b"},
	})
}

func TestMalformedExpectationsAreRefused(t *testing.T) {
	for members, want := range map[string]string{
		`"$onyl": true`:                           `did you mean "$only"`,
		`"$Only": true`:                           `did you mean "$only"`,
		`"query": {"$Any": [1]}`:                  `query: unknown matcher key "$Any": did you mean "$any"`,
		`"note": {"$contain": "x"}`:               `did you mean "$contains"`,
		`"players": {"$gte": 2}`:                  `did you mean "$between"`,
		`"items": [{"qty": {"$in": [1]}}]`:        `items[].qty: unknown matcher key "$in": did you mean "$any"`,
		`"note": {"$any": ["x"], "$lose": true}`:  `did you mean "$loose"`,
		`"$only": "yes"`:                          "takes true or false",
		`"$any": [{}]`:                            "not for all the arguments",
		`"note": {"$regex": "("}`:                 "missing closing )",
		`"players": {"$regex": "1"}`:              "can never match",
		`"players": {"$between": [4, 2]}`:         "lowest value first",
		`"players": {"$between": [null, null]}`:   "takes [lowest, highest]",
		`"note": {"$contains": ""}`:               "$contains takes text",
		`"tags": {"$unordered": "a"}`:             "takes the list",
		`"note": {"$regex": "a", "$loose": true}`: "$loose needs values",
	} {
		if err := match.Check(object(t, members), bookTool(t).Schema()); !strings.Contains(fmt.Sprint(err), want) {
			t.Errorf("%s: got %v, want %s", members, err, want)
		}
	}
}

func TestDescribe(t *testing.T) {
	want := object(t, `"$only": true, "court": {"$any": [1, 2], "$optional": true}, "players": {"$between": [2, null]}`)
	if got := match.Describe(want, bookTool(t).Schema()); got != `{"court":1 or 2 or nothing,"players":at least 2}` {
		t.Error(got)
	}
}

func anyJSON(depth int) *rapid.Generator[any] {
	scalar := rapid.SampledFrom([]any{nil, true, false, "a", "$any"})
	if depth == 0 {
		return scalar
	}
	return rapid.OneOf(scalar, rapid.SliceOfN(anyJSON(depth-1), 0, 2).AsAny(), anyObject(depth-1).AsAny())
}

func anyObject(depth int) *rapid.Generator[map[string]any] {
	return rapid.MapOfN(rapid.SampledFrom([]string{"note", "query", "$any", "$only", "$optional", "$literal", "$regex", "$x"}), anyJSON(depth), 0, 3)
}

func TestWhatWasSentMeetsItsLiteral(t *testing.T) {
	node := bookTool(t).Schema()
	proptest.Check(t, func(t *rapid.T) {
		sent, _ := jsonval.Object(jsonval.Encode(anyObject(3).Draw(t, "sent")))
		want := match.Literal(sent).(map[string]any)
		if err := match.Check(want, node); err != nil {
			t.Fatal(err)
		}
		if differences := (match.Arguments{Sent: sent, Filled: sent, Schema: node}).Compare(want).Differences; len(differences) > 0 {
			t.Fatal(differences)
		}
	})
}
