package repair_test

import (
	"bytes"
	"encoding/json"
	"errors"
	"io/fs"
	"os"
	"slices"
	"testing"

	"toolmend/internal/chat"
	"toolmend/internal/contract"
	"toolmend/internal/jsonval"
	"toolmend/internal/loop/repair"
)

type labelledReply struct {
	ID           string
	Tools        *contract.Set
	Messages     []chat.Message
	FinishReason string `json:"finish_reason"`
	Want         struct {
		Verdict repair.Verdict
		Issues  []chat.Issue
		Calls   []struct {
			Name      string
			Arguments json.RawMessage
		}
	}
}

func TestReferenceReplies(t *testing.T) { checkReplies(t, "replies.jsonl") }
func TestReportedReplies(t *testing.T)  { checkReplies(t, "reported/replies.jsonl") }

func checkReplies(t *testing.T, file string) {
	data, err := os.ReadFile("../../../../shared/data/" + file)
	if errors.Is(err, fs.ErrNotExist) {
		t.Skip("the reference replies are not beside this checkout")
	} else if err != nil {
		t.Fatal(err)
	}
	for line := range bytes.Lines(data) {
		var example labelledReply
		if err := json.Unmarshal(line, &example); err != nil {
			t.Fatal(err)
		}
		t.Run(example.ID, example.check)
	}
}

func (l labelledReply) check(t *testing.T) {
	last := l.Messages[len(l.Messages)-1]
	calls := repair.Judge(l.Tools, chat.Reply{Content: last.Content, Calls: last.Calls, FinishReason: l.FinishReason}, true)
	if got := repair.VerdictOf(calls); got != l.Want.Verdict {
		t.Errorf("verdict %s, want %s: %+v", got, l.Want.Verdict, calls)
	}
	var issues []chat.Issue
	var final []chat.Call
	for _, call := range calls {
		issues, final = append(issues, call.Issues...), append(final, call.Final()...)
	}
	if got, want := issueSet(issues), issueSet(l.Want.Issues); !slices.Equal(got, want) {
		t.Errorf("issues %q, want %q", got, want)
	}
	if l.Want.Verdict == repair.Invalid {
		return
	}
	if len(final) != len(l.Want.Calls) {
		t.Fatalf("calls %+v, want %d", final, len(l.Want.Calls))
	}
	for i, want := range l.Want.Calls {
		got, _ := jsonval.Object(final[i].Arguments)
		wanted, _ := jsonval.Object(string(want.Arguments))
		if final[i].Name != want.Name || !jsonval.Equal(got, wanted) {
			t.Errorf("call %+v, want %s %s", final[i], want.Name, want.Arguments)
		}
	}
}

func issueSet(issues []chat.Issue) []string {
	var set []string
	for _, issue := range issues {
		set = append(set, string(issue.Kind)+" "+issue.Field)
	}
	slices.Sort(set)
	return slices.Compact(set)
}
