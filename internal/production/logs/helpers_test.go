package logs

import (
	"fmt"
	"io"
	"os"
	"strings"
	"testing"

	"toolmend/internal/contract"
	"toolmend/internal/dataset"
	"toolmend/internal/jsonval"
	"toolmend/internal/production/redact"
)

type imported struct {
	Summary
	cases    []*dataset.Case
	warnings []string
}

func importFrom(t testing.TB, log io.Reader, options ImportOptions) imported {
	t.Helper()
	var result imported
	options.Warn = func(err error) { result.warnings = append(result.warnings, err.Error()) }
	importer := NewImporter(options)
	for c, err := range importer.Cases(new(Reader).Read(log, "log")) {
		if err != nil {
			t.Fatal(err)
		}
		result.cases = append(result.cases, c)
	}
	result.Summary = importer.Summary()
	skipped := 0
	for _, n := range result.Skipped {
		skipped += n
	}
	if s, c := result.Summary, result.Cases; s.Records != s.Read+skipped || s.Replies != s.Text+s.Valid+s.Failed+s.Unchecked ||
		c.Found != c.Added+c.Existing+c.OverCap+c.HeldBack || c.Added != len(result.cases) {
		t.Fatalf("the summary does not add up: %+v", s)
	}
	return result
}

func importText(t testing.TB, log string, options ImportOptions) imported {
	t.Helper()
	return importFrom(t, strings.NewReader(log), options)
}

func read(t testing.TB, path string) string {
	t.Helper()
	data, err := os.ReadFile(path)
	if err != nil {
		t.Fatal(err)
	}
	return string(data)
}

func toolsAt(t testing.TB, path string) *contract.Set {
	t.Helper()
	tools, err := dataset.LoadTools(path)
	if err != nil {
		t.Fatal(err)
	}
	return tools
}

func redacting() ImportOptions { return ImportOptions{Redact: new(redact.Rules)} }

const courtSchema = `{"type":"object","properties":{"email":{"type":"string","format":"email"},"minutes":{"type":"integer"}},"required":["minutes"]}`

// exchanges logs one conversation, a line for each reply. A reply that starts
// with a brace is a call's arguments, and any other is text.
func exchanges(schema, id, prompt string, replies ...string) []string {
	history := `{"role":"user","content":` + jsonval.Encode(prompt) + `}`
	var lines []string
	for i, reply := range replies {
		message := `{"role":"assistant","content":` + jsonval.Encode(reply) + `}`
		if strings.HasPrefix(reply, "{") {
			message = fmt.Sprintf(`{"role":"assistant","tool_calls":[{"id":"call_%s_%04d","function":{"name":"book","arguments":%s}}]}`, id, i, jsonval.Encode(reply))
		}
		lines = append(lines, fmt.Sprintf(`{"request":{"model":"m","messages":[%s],"tools":[{"type":"function","function":{"name":"book","parameters":%s}}]},`+
			`"response":{"id":"%s-%d","choices":[{"message":%s}]}}`+"\n", history, schema, id, i, message))
		history += "," + message + `,{"role":"tool","content":"noted"}`
	}
	return lines
}

func conversation(id, prompt string, replies ...string) string {
	return strings.Join(exchanges(courtSchema, id, prompt, replies...), "")
}
