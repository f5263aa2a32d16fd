package report

import (
	"fmt"
	"io"
	"maps"
	"slices"
	"strings"

	"toolmend/internal/jsonval"
	"toolmend/internal/loop"
	"toolmend/internal/loop/repair"
	"toolmend/internal/text/terminal"
)

// Timeline prints a conversation to a terminal as it heals. It is a loop.Watcher.
type Timeline struct{ Out io.Writer }

func (t Timeline) line(format string, args ...any) {
	fmt.Fprintln(t.Out, terminal.Line(fmt.Sprintf(format, args...)))
}

// Attempted prints the step's newest attempt.
func (t Timeline) Attempted(step loop.Step) {
	end := len(step.Attempts) - 1
	attempt := step.Attempts[end]
	usage := attempt.Reply.Usage
	notes := slices.DeleteFunc([]string{
		attempt.Model, string(attempt.Decoding), fmt.Sprintf("%d tokens", usage.Tokens()), fmt.Sprintf("%.1f s", usage.LatencyMS/1000),
	}, func(note string) bool { return note == "" })
	t.line("Attempt %d (%s)", end+1, strings.Join(notes, ", "))
	if len(attempt.Calls) == 0 {
		t.line("  no call")
	}
	for i, call := range attempt.Calls {
		t.line("  %s", strings.TrimSpace(call.Sent.Name+" "+call.Sent.Arguments))
		if end > 0 && attempt.Succeeds[i] >= 0 {
			origin := attempt.Succeeds[i]
			versions := append([]repair.Call{step.Attempts[0].Calls[origin]}, step.Successors(origin)...)
			t.changes(versions[len(versions)-2], call)
		}
		for _, issue := range call.Issues {
			t.line("    ✗ %s: %s", issue.Kind, issue.Message)
		}
		for _, name := range call.Repairs {
			t.line("    repaired: %s", name)
		}
		if len(call.Open()) == 0 {
			t.line("    ✓ valid")
		}
		for _, doubt := range call.Doubts {
			t.line("    ? %s: %s", doubt.Kind, doubt.Message)
		}
	}
}

// Settled prints what the loop did about doubts and about a reply with no call.
func (t Timeline) Settled(step loop.Step) {
	for _, check := range step.Checks {
		usage := check.Reply.Usage
		t.line("Check: %s (%d tokens, %.1f s)", check.Purpose, usage.Tokens(), usage.LatencyMS/1000)
		if check.Reply.Content != "" {
			t.line("  %s", strings.Join(strings.Fields(check.Reply.Content), " "))
		}
	}
	for _, revision := range step.Revisions {
		t.line("Revised: %s", revision.Message)
	}
	if len(step.Revisions) > 0 || step.Outcome == loop.Rescued {
		for _, call := range step.Accepted {
			t.line("Accepted %s %s", call.Name, call.Arguments)
		}
	}
}

func (t Timeline) changes(before, after repair.Call) {
	old, oldParses := jsonval.Object(before.Sent.Arguments)
	now, nowParses := jsonval.Object(after.Sent.Arguments)
	if !oldParses || !nowParses {
		return
	}
	keys := maps.Clone(old)
	maps.Copy(keys, now)
	show := func(object map[string]any, key string) string {
		if value, ok := object[key]; ok {
			return jsonval.Encode(value)
		}
		return "(absent)"
	}
	for _, key := range slices.Sorted(maps.Keys(keys)) {
		if from, to := show(old, key), show(now, key); from != to {
			t.line("    changed %s: %s → %s", key, from, to)
		}
	}
}

// Executed prints what a tool answered.
func (t Timeline) Executed(execution loop.Execution) {
	t.line("Ran %s %s: %s", execution.Tool, execution.Input, execution.Status)
	for _, failure := range execution.Errors {
		t.line("    ✗ %s", failure)
	}
	t.line("  %s", execution.Output)
}

// Ended prints the last words and the outcome of a conversation.
func (t Timeline) Ended(transcript loop.Transcript) {
	if words := transcript.LastWords(); words != "" {
		fmt.Fprintf(t.Out, "\n%s\n", terminal.Text(words))
	}
	fmt.Fprintln(t.Out)
	t.line("Outcome: %s", transcript.Outcome)
	if len(transcript.Flags) > 0 {
		t.line("Flags: %s", strings.Trim(fmt.Sprint(transcript.Flags), "[]"))
	}
	if standIn := transcript.StandIn; standIn != nil {
		t.line("Stand-in: %s took over, and ended %s", standIn.Model, standIn.Outcome)
	}
	if transcript.Detail != "" {
		t.line("Detail: %s", transcript.Detail)
	}
}
