package loop

import (
	"context"
	"encoding/json"
	"fmt"
	"slices"
	"strings"

	"github.com/go-json-experiment/json/jsontext"

	"toolmend/internal/chat"
	"toolmend/internal/config"
	"toolmend/internal/jsonval"
	"toolmend/internal/loop/ground"
	"toolmend/internal/loop/repair"
)

// notSaid is the answer by which a model says that the user gave no value.
const notSaid = "not said"

// fieldQuestion asks the model to choose one field's value from a few candidates.
type fieldQuestion struct {
	ground.Finding
	key        string
	candidates []any
}

// worthAsking is false where the model could only repeat itself or give up a
// value that may well be right. Such a doubt is only reported.
func worthAsking(f ground.Finding) bool {
	return len(f.Readings) > 0 || f.Sure && f.Kind == chat.Unsupported
}

// newFieldQuestion offers the readings and, if it is valid, the model's own value.
// The model's value is left out only where the loop could have replaced it without asking.
func newFieldQuestion(e *edit, finding ground.Finding, valid bool) fieldQuestion {
	q := fieldQuestion{Finding: finding, candidates: finding.Values(), key: jsontext.Pointer(finding.Pointer).LastToken()}
	if list, isItem := strings.CutSuffix(finding.Field, "[]"); isItem {
		q.key = list
	}
	replaceable := e.tool.Settings.ReadOnly && finding.Kind == chat.Contradicted && !finding.MayBeDerived
	if valid && finding.Value != "" && !replaceable && !q.hasCandidate(finding.Value) {
		q.candidates = append(q.candidates, finding.Value)
	}
	return q
}

func (q fieldQuestion) hasCandidate(value any) bool {
	return slices.ContainsFunc(q.candidates, func(candidate any) bool { return jsonval.Equal(candidate, value) })
}

func (q fieldQuestion) schema() json.RawMessage {
	return objectSchema(property{q.key, enumSchema(append(slices.Clip(q.candidates), notSaid))})
}

func enumSchema(values []any) json.RawMessage {
	return json.RawMessage(`{"enum":` + jsonval.Encode(values) + `}`)
}

// prompt ends with the answer that the user's words give, and does not show the
// doubted value beside it, since a small model copies what it read last.
func (q fieldQuestion) prompt() string {
	prompt := fmt.Sprintf("What is %s for %s", q.Field, q.Tool)
	if q.Description != "" {
		prompt += " (" + clip(q.Description) + ")"
	}
	answer := func(value any) string { return fmt.Sprintf("{%s: %s}", jsonval.Encode(q.key), describe(value)) }
	switch {
	case len(q.Readings) == 0:
		return fmt.Sprintf("%s? If the user asked for it, reply %s. If not, reply %s.", prompt, answer(q.Value), answer(notSaid))
	case q.Kind != chat.Contradicted && q.Kind != chat.Omitted:
		return fmt.Sprintf("%s? Reply in JSON, with %q only if the user has not said.", prompt, notSaid)
	}
	// Where there are several readings, the likeliest comes last.
	prompt += fmt.Sprintf("? Reply in JSON, or %q.", notSaid)
	for _, reading := range slices.Backward(q.Readings) {
		prompt += fmt.Sprintf("\nThe user said %.80q, which can be %s", reading.Said, answer(reading.Value))
	}
	return prompt
}

// takeAnswer applies a model's answer. One that is not among the candidates changes nothing.
func (t *trial) takeAnswer(e *edit, q fieldQuestion, content string) {
	answer, _ := jsonval.Object(repair.Prose(content))
	value := answer[q.key]
	switch {
	case value == notSaid && q.Required:
		if t.notSaid == nil {
			t.notSaid = map[fieldKey]bool{}
		}
		t.notSaid[fieldKey{q.Tool, q.Pointer}] = true
	case value == notSaid && q.Value == nil || value != nil && jsonval.Equal(value, q.Value):
		e.set(q.Finding, q.Value, ModelKept, "the model was asked, and kept it so")
	case value == notSaid:
		e.set(q.Finding, nil, ModelChanged, "the model found that the user had not asked for it")
	case q.hasCandidate(value):
		e.set(q.Finding, value, ModelChanged, "the model chose it from the user's words")
	}
}

// promptTurns puts a prompt after the conversation. Some chat templates refuse a
// user's turn straight after another, or after a tool's result.
func (t *trial) promptTurns(prompt string) []chat.Message {
	return []chat.Message{{Role: chat.Assistant, Content: "One moment."}, {Role: t.Policy.InstructionRole, Content: prompt}}
}

// askAsCheck sends the conversation with some turns after it, and records the reply
// as a check. The conversation is unchanged, so the server's cache of it holds.
func (t *trial) askAsCheck(ctx context.Context, step *Step, purpose Purpose, format json.RawMessage, added ...chat.Message) (*Attempt, error) {
	attempt, err := t.ask(ctx, requestOverrides{messages: slices.Concat(t.evidence, added), format: format})
	if err != nil {
		return nil, err
	}
	if attempt.Purpose = purpose; len(added) > 0 {
		attempt.Prompt = added[len(added)-1].Content
	}
	if format != nil {
		attempt.Decoding = config.Constrained
	}
	step.Checks = append(step.Checks, attempt)
	return &step.Checks[len(step.Checks)-1], nil
}

// fieldForm turns a retry into a question about one field. It applies where the
// conversation has candidates for every failing field, and a retry is left for each.
func (t *trial) fieldForm(batch []repair.Call, retriesLeft int) (retryForm, bool) {
	failed := failing(batch)
	if !t.Policy.ActOnDoubts || len(failed) != 1 {
		return retryForm{}, false
	}
	e, ok := t.editIfReadable(failed[0], toolsOf(batch))
	if !ok {
		return retryForm{}, false
	}
	offered := slices.DeleteFunc(e.compare().Findings, func(f ground.Finding) bool {
		return len(f.Readings) == 0 || !hasIssueAt(failed[0], f.Pointer)
	})
	if len(offered) > retriesLeft || slices.ContainsFunc(failed[0].Open(), func(issue chat.Issue) bool {
		return !slices.ContainsFunc(offered, func(f ground.Finding) bool { return f.Pointer == issue.Pointer })
	}) {
		return retryForm{}, false
	}
	q := newFieldQuestion(e, offered[0], false)
	return retryForm{decoding: config.Patch, schema: q.schema(), instruction: q.prompt(), omitsAttempts: true, calls: func(answer jsonval.Raw) (calls []chat.Call) {
		t.takeAnswer(e, q, string(answer))
		for _, call := range batch {
			if len(call.Open()) > 0 {
				calls = append(calls, e.call())
			} else {
				calls = append(calls, call.Final()...)
			}
		}
		return calls
	}}, true
}
