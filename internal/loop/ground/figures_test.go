package ground_test

import (
	"cmp"
	"encoding/json"
	"maps"
	"math/rand/v2"
	"os"
	"path/filepath"
	"slices"
	"strconv"
	"strings"
	"testing"
	"time"

	"toolmend/internal/chat"
	"toolmend/internal/config"
	"toolmend/internal/contract"
	"toolmend/internal/dataset"
	"toolmend/internal/dataset/bfcl"
	"toolmend/internal/grade"
	"toolmend/internal/jsonval"
	"toolmend/internal/loop/ground"
)

// These tests are the method behind the figures in docs/doubts.md. With -v they
// print the figures and each miss.

// dataFolder holds sgd, bfcl and bfcl-runs.
var dataFolder = cmp.Or(os.Getenv("TOOLMEND_DATA"), "../../../../shared/data")

func needData(t *testing.T, parts ...string) string {
	t.Helper()
	path := filepath.Join(append([]string{dataFolder}, parts...)...)
	if _, err := os.Stat(path); err != nil {
		t.Skip("set TOOLMEND_DATA: see docs/doubts.md")
	}
	return path
}

type share struct{ hits, of int }

func (s *share) count(hit bool) {
	if s.of++; hit {
		s.hits++
	}
}

func (s share) within(t *testing.T, name string, low, high float64) {
	t.Helper()
	percent := 100 * float64(s.hits) / float64(s.of)
	t.Logf("FIGURE %s: %d of %d, %.1f%%", name, s.hits, s.of, percent)
	if s.of == 0 || percent < low || percent > high {
		t.Errorf("%s: %.1f%% is not from %v%% to %v%%", name, percent, low, high)
	}
}

func checked(c *dataset.Case, tool string, arguments map[string]any) grade.Checked {
	best, _ := config.Preset("best")
	return grade.Reply(c, chat.Reply{Calls: []chat.Call{{Name: tool, Arguments: jsonval.Encode(arguments)}}}, best)
}

// labelled is the call that a case's labels give, with no value that may be left out.
func labelled(call dataset.ExpectedCall) map[string]any {
	arguments := map[string]any{}
	for name, wanted := range call.Wanted() {
		if matcher, ok := wanted.(map[string]any); ok && matcher["$optional"] == nil {
			arguments[name] = matcher["$any"].([]any)[0]
		} else if !ok && !strings.HasPrefix(name, "$") {
			arguments[name] = wanted
		}
	}
	return arguments
}

// spoil gives a field another value, and names the kind of the fault. The kind is "" if none applies.
func spoil(random *rand.Rand, tool *contract.Tool, name string, value any) (kind string, spoiled any) {
	node, text := tool.Schema().Property(name), jsonval.Encode(value)
	if day, err := time.Parse(`"2006-01-02"`, text); err == nil {
		return "another day", day.AddDate(0, 0, []int{-1, 1, 2, 7}[random.IntN(4)]).Format(time.DateOnly)
	}
	if clock, err := time.Parse(`"15:04"`, text); err == nil {
		return "another hour", clock.Add(time.Duration([]int{-1, 1, 3, 12}[random.IntN(4)]) * time.Hour).Format("15:04")
	}
	if value != nil && (strings.Contains(name, "city") || strings.Contains(name, "location") || name == "area") {
		return "a place never named", []string{"Boston", "Denver", "San Antonio", "New Orleans", "Madrid"}[random.IntN(5)]
	}
	if value != nil {
		return "", nil
	}
	options := append(node.Enum(), true, false)
	for n := range 6 {
		options = append(options, json.Number(strconv.Itoa(n)))
	}
	fallback, _ := node.Keyword("default")
	options = slices.DeleteFunc(options, func(option any) bool { return !node.Accepts(option) || jsonval.Equal(option, fallback) })
	if len(options) == 0 {
		return "", nil
	}
	return "an option never asked for", options[random.IntN(len(options))]
}

func sgdCases(t *testing.T, name string) (cases []*dataset.Case) {
	suite, err := dataset.Open(needData(t, "sgd", name))
	if err != nil {
		t.Fatal(err)
	}
	for c, err := range suite.Cases() {
		if err != nil {
			t.Fatal(err)
		}
		cases = append(cases, c)
	}
	return cases
}

func dialogue(c *dataset.Case) (text string) {
	for _, message := range c.Messages {
		if message.Role != chat.System {
			text += " | " + message.Content
		}
	}
	return text
}

var sgdSuites = []string{"travel", "town"}

func TestDoubtsOnLabelledAndSpoiledCalls(t *testing.T) {
	for _, name := range sgdSuites {
		random := rand.New(rand.NewPCG(1, 2))
		var doubted, harmed share
		caught := map[string]*share{}
		for _, c := range sgdCases(t, name) {
			if len(c.Expect.Calls) == 0 {
				continue
			}
			tool, arguments := c.Tools.Lookup(c.Expect.Calls[0].Name), labelled(c.Expect.Calls[0])
			result := checked(c, tool.Name, arguments)
			doubted.count(len(result.Doubts) > 0)
			harmed.count(result.Grade != grade.Right)
			if len(result.Doubts) > 0 {
				t.Logf("doubted, then %s: %s%s", result.Grade, result.Doubts[0].Message, dialogue(c))
			}
			for _, field := range tool.Schema().Properties() {
				kind, value := spoil(random, tool, field, arguments[field])
				if kind == "" {
					continue
				}
				spoiled := maps.Clone(arguments)
				spoiled[field] = value
				hit := slices.ContainsFunc(checked(c, tool.Name, spoiled).Doubts, func(d chat.Doubt) bool { return d.Field == field })
				caught[kind] = cmp.Or(caught[kind], &share{})
				if caught[kind].count(hit); !hit {
					t.Logf("not doubted: %s=%v%s", field, value, dialogue(c))
				}
			}
		}
		doubted.within(t, name+", labelled calls doubted", 0, 10)
		harmed.within(t, name+", labelled calls made wrong", 0, 5)
		for _, kind := range slices.Sorted(maps.Keys(caught)) {
			caught[kind].within(t, name+", doubted when spoiled by "+kind, 85, 100)
		}
	}
}

// readOnly marks each of a case's tools as read-only, under which the loop does most.
func readOnly(t *testing.T, c *dataset.Case) *dataset.Case {
	specs := c.Tools.Specs()
	for i := range specs {
		specs[i].Settings.ReadOnly = true
	}
	marked := *c
	marked.Tools = &contract.Set{}
	if err := json.Unmarshal([]byte(jsonval.Encode(specs)), marked.Tools); err != nil {
		t.Fatal(err)
	}
	return &marked
}

func TestDoubtsOnRightBFCLReplies(t *testing.T) {
	runs, _ := filepath.Glob(filepath.Join(needData(t, "bfcl-runs", "result"), "*"))
	var questions []string
	for _, category := range []string{"simple", "multiple", "parallel"} {
		questions = append(questions, needData(t, "bfcl", "BFCL_v3_"+category+".json"))
	}
	best, _ := config.Preset("best")
	var doubted, harmed share
	logged := map[string]bool{}
	for _, run := range runs {
		for c, err := range bfcl.Cases(questions, needData(t, "bfcl", "possible_answer"), run) {
			if err != nil {
				t.Fatal(err)
			}
			_, reply := c.Split()
			repaired := grade.Reply(c, *reply, config.Policy{Repair: true})
			if repaired.Grade != grade.Right {
				continue
			}
			doubted.count(len(repaired.Doubts) > 0)
			acted := repaired
			if len(repaired.Doubts) > 0 || slices.ContainsFunc(repaired.Calls, func(call chat.Call) bool { return strings.Contains(call.Arguments, "null") }) {
				if acted = grade.Reply(readOnly(t, c), *reply, best); len(repaired.Doubts) > 0 && !logged[c.ID+string(acted.Grade)] {
					logged[c.ID+string(acted.Grade)] = true
					t.Logf("doubted, then %s: %s | %.300s", acted.Grade, repaired.Doubts[0].Message, c.Messages[len(c.Messages)-2].Content)
				}
			}
			harmed.count(acted.Grade != grade.Right)
		}
	}
	doubted.within(t, "right BFCL replies doubted", 0, 5)
	harmed.within(t, "right BFCL replies made wrong, with read-only tools", 0, 0.5)
}

func TestWhichRequestsMayGetASecondLook(t *testing.T) {
	candidates := func(c *dataset.Case) []ground.Candidate {
		return ground.Read(c.Messages, c.Clock()).Candidates(c.Tools, "")
	}
	for _, name := range sgdSuites {
		var calls, questions share
		for _, c := range sgdCases(t, name) {
			found := candidates(c)
			if len(c.Expect.Calls) == 0 {
				if questions.count(len(found) > 0); len(found) > 0 {
					t.Logf("would look again: %s%s", found[0].Tool.Name, dialogue(c))
				}
				continue
			}
			hit := slices.ContainsFunc(found, func(one ground.Candidate) bool { return one.Tool.Name == c.Expect.Calls[0].Name })
			if calls.count(hit); !hit {
				t.Logf("no second look (%d other tools):%s", len(found), dialogue(c))
			}
		}
		calls.within(t, name+", calls that a second look may draft", 60, 100)
		questions.within(t, name+", requests that lack a value and may get a draft", 0, 25)
	}
	var irrelevant share
	for c, err := range bfcl.Cases([]string{needData(t, "bfcl", "BFCL_v3_irrelevance.json")}, "", "") {
		if err != nil {
			t.Fatal(err)
		}
		found := candidates(readOnly(t, c))
		if irrelevant.count(len(found) > 0); len(found) > 0 {
			t.Logf("would look again: %s %s %v%s", c.ID, found[0].Tool.Name, found[0].Open, dialogue(c))
		}
	}
	irrelevant.within(t, "irrelevant requests that may get a draft", 0, 8)
}
