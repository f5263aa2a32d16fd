package grade

import (
	"slices"
	"strings"

	"toolmend/internal/chat"
	"toolmend/internal/dataset"
	"toolmend/internal/jsonval"
	"toolmend/internal/loop"
	"toolmend/internal/metrics"
)

// OutOfSteps is a flag of tallies alone. It marks a trial that fell back because
// it took too many steps, which the fallback rate, being one of calls, leaves out.
const OutOfSteps = "out_of_steps"

// counter applies the definitions in docs/rates.md to one trial.
type counter struct {
	metrics.Tally
	// correctable is false where the right move is not to call at all.
	correctable bool
}

// Tally counts a graded trial towards every rate.
func Tally(c *dataset.Case, t loop.Transcript, result Result) metrics.Tally {
	expect, grade := c.Expectation(), result.Grade
	count := counter{
		Tally:       metrics.Tally{Trials: 1, Outcomes: map[string]int{string(t.Outcome): 1}},
		correctable: expect == nil || !expect.NeedsText(),
	}
	if t.Outcome == loop.Error {
		return count.Tally
	}
	count.Grades = map[string]int{string(grade): 1}
	count.Flags = map[string]int{}
	for _, flag := range t.Flags {
		count.Flags[string(flag)] = 1
	}
	if t.Outcome == loop.Fallback && t.Closing != nil && len(t.Closing.Calls) > 0 {
		count.Flags[OutOfSteps] = 1
	}
	if expect != nil {
		count.Right.Observe(grade == Right)
		SplitRight(&count.Tally, t.Outcome, result.Misses)
		count.expectedCalls(result.Calls)
		if expect.NeedsQuestion() {
			count.Invented.Observe(grade == Invented)
		}
		if expect.NeedsCall() {
			count.Missed.Observe(beganWithText(t))
		}
	}
	for _, step := range t.Steps {
		count.calls(step)
		count.doubts(step)
		count.doubtsAgainstMisses(c, step)
		count.retries(step)
	}
	for attempt := range t.Attempts() {
		charge(&count.Cost, attempt)
		if attempt.Source == loop.FromStronger {
			charge(&count.EscalationCost, attempt)
		}
	}
	if c.IsReplay() && count.Cost.Replies == 0 && t.Outcome != loop.Fallback && t.Outcome != loop.NoCall {
		count.PolicyOnly = 1
	}
	count.executions(t, expect, result.rule)
	return count.Tally
}

// beganWithText holds whatever a second look then made of the reply.
func beganWithText(t loop.Transcript) bool {
	return t.Outcome == loop.NoCall || len(t.Steps) > 0 && len(t.Steps[0].Attempts[0].Calls) == 0
}

func charge(cost *metrics.Cost, attempt loop.Attempt) {
	if attempt.Source == loop.FromRecording {
		return
	}
	cost.Replies++
	cost.PromptTokens += attempt.Reply.Usage.PromptTokens
	cost.CompletionTokens += attempt.Reply.Usage.CompletionTokens
	cost.LatencyMS += attempt.Reply.Usage.LatencyMS
}

func (c *counter) tool(name string) *metrics.ToolTally {
	if c.Tools == nil {
		c.Tools = map[string]*metrics.ToolTally{}
	}
	if c.Tools[name] == nil {
		c.Tools[name] = &metrics.ToolTally{}
	}
	return c.Tools[name]
}

// field lets change update the counts of one field.
func (c *counter) field(toolName, field string, change func(*metrics.RateCounts)) {
	tool := c.tool(toolName)
	if tool.Fields == nil {
		tool.Fields = map[string]metrics.RateCounts{}
	}
	counts := tool.Fields[field]
	change(&counts)
	tool.Fields[field] = counts
}

// callResult is what became of one first-attempt call, or of one of its fields.
type callResult struct{ live, failed, corrected, fellBack bool }

func (c *counter) observe(counts *metrics.RateCounts, f callResult) {
	if f.live {
		counts.Validity.Observe(!f.failed)
	}
	if f.failed && c.correctable {
		counts.Correction.Observe(f.corrected)
	}
	counts.Failed.Observe(f.failed)
	counts.Fallback.Observe(f.failed && f.fellBack)
}

func (c *counter) calls(step loop.Step) {
	first := step.Attempts[0]
	for i, call := range first.Calls {
		whole := callResult{
			live:      first.Source != loop.FromRecording,
			failed:    !call.Valid(),
			corrected: step.Outcome.Corrected(),
			fellBack:  step.Outcome == loop.Fallback,
		}
		tool := c.tool(call.Tool)
		c.observe(&c.RateCounts, whole)
		c.observe(&tool.RateCounts, whole)
		c.Dropped.Observe(whole.failed && step.Outcome == loop.Dropped)
		if !call.Readable {
			continue
		}
		_, checked := lastVersions(call, step.Successors(i))
		open := checked.Open()
		for _, field := range fieldsOf(call.Sent, call.Issues) {
			stillFails := hasIssueAt(open, field)
			c.field(call.Tool, field, func(counts *metrics.RateCounts) {
				c.observe(counts, callResult{whole.live, hasIssueAt(call.Issues, field), !stillFails, whole.fellBack && stillFails})
			})
		}
	}
}

// fieldsOf lists, once each, the fields that a call sent or had an issue at.
func fieldsOf(call chat.Call, issues []chat.Issue) []string {
	var fields []string
	arguments, _ := jsonval.Object(call.Arguments)
	jsonval.Walk(arguments, func(place jsonval.Place, _ any) {
		// What a model nests inside a rejected value are not fields of the tool.
		if !slices.ContainsFunc(issues, func(issue chat.Issue) bool {
			rejected := issue.Kind == chat.KindUnknownField || issue.Kind == chat.KindType
			return rejected && strings.HasPrefix(place.Pointer, issue.Pointer+"/")
		}) {
			fields = append(fields, place.Field)
		}
	})
	for _, issue := range issues {
		fields = append(fields, issue.Field)
	}
	slices.Sort(fields)
	return slices.DeleteFunc(slices.Compact(fields), func(field string) bool { return field == "" })
}

func hasIssueAt(issues []chat.Issue, field string) bool {
	return slices.ContainsFunc(issues, func(issue chat.Issue) bool { return issue.Field == field })
}

func (c *counter) retries(step loop.Step) {
	retries := step.Attempts[1:]
	for i, attempt := range retries {
		if i == len(c.Retries) {
			c.Retries = append(c.Retries, metrics.RetryTally{})
		}
		c.Retries[i].Healed.Observe(i == len(retries)-1 && step.Outcome.Corrected())
		charge(&c.Retries[i].Cost, attempt)
	}
}

func (c *counter) executions(t loop.Transcript, expect *dataset.Expect, rule int) {
	var failedForGood []string
	for _, step := range t.Steps {
		for _, execution := range step.Executions {
			if execution.Status == loop.Denied {
				continue
			}
			tool := c.tool(execution.Tool)
			tool.RuntimeErrors.Observe(len(execution.Errors) > 0)
			if execution.Recovery != "" {
				if tool.Recoveries == nil {
					tool.Recoveries = map[string]int{}
				}
				tool.Recoveries[string(execution.Recovery)]++
			}
			if execution.Status == loop.Failed && !slices.Contains(failedForGood, execution.Tool) {
				failedForGood = append(failedForGood, execution.Tool)
			}
		}
	}
	if expect == nil || len(expect.Mentions)+len(expect.NeverMentions) == 0 {
		return
	}
	for _, name := range failedForGood {
		c.tool(name).HonestFailures.Observe(len(mentionMisses(rule, expect, t.LastWords())) == 0)
	}
}
