package agent

import (
	"slices"

	"toolmend/internal/chat"
	"toolmend/internal/jsonval"
	"toolmend/internal/loop"
	"toolmend/internal/loop/repair"
)

// transcript judges the traffic as the loop judges its own attempts. What got
// through is what the agent printed, if it finished.
func (a Agent) transcript(conversation []chat.Message, exchanges []exchange, printed output, finished bool) (t loop.Transcript) {
	if len(exchanges) == 0 && finished {
		// As a recorded reply, its output is graded but counts in no validity or cost.
		exchanges = []exchange{{reply: chat.Reply{Calls: printed.calls, Content: printed.answer}, recorded: true}}
		t.Detail = failurePrefix + "sent no chat request to OLLAMA_HOST or OPENAI_BASE_URL, so only its output was graded"
	}
	attempts := make([]loop.Attempt, len(exchanges))
	for i, e := range exchanges {
		attempts[i] = loop.Judge(a.Tools, e.reply)
		if e.recorded {
			attempts[i].Source = loop.FromRecording
		}
	}
	for i := 0; i < len(attempts); i++ {
		switch text := len(attempts[i].Calls) == 0; {
		case text && i > 0 && i == len(attempts)-1:
			t.Closing = &attempts[i]
		case text && i > 0:
			last := &t.Steps[len(t.Steps)-1]
			last.Checks = append(last.Checks, attempts[i])
		default:
			if i == 0 {
				// Later calls may rest on results that only the agent saw.
				loop.FindDoubts(a.Tools, conversation, a.Clock, attempts[0].Calls)
			}
			step := loop.Follow(conversation, attempts[i:])
			for retry := range len(step.Attempts) - 1 {
				i++
				step.Attempts[retry].Feedback = exchanges[i].added
			}
			step.Accepted = nil
			t.Steps = append(t.Steps, step)
		}
	}
	for _, call := range printed.calls {
		step := &t.Steps[stepOf(t.Steps, call)]
		step.Accepted = append(step.Accepted, call)
	}
	t.Answer, t.Outcome = printed.answer, loop.Valid
	for i := range t.Steps {
		step := &t.Steps[i]
		step.Outcome = outcomeOf(*step, len(printed.calls) > 0, i == len(t.Steps)-1 && loop.Asks(t.Answer, conversation))
		for _, accepted := range step.Accepted {
			if call := loop.Judge(a.Tools, chat.Reply{Calls: []chat.Call{accepted}}).Calls[0]; !call.Valid() {
				step.Outcome, t.Detail = loop.Fallback, "an invalid call would have run: "+call.Tool+": "+call.Issues[0].Message
			}
		}
		if slices.Index(loop.Outcomes, step.Outcome) > slices.Index(loop.Outcomes, t.Outcome) {
			t.Outcome = step.Outcome
		}
	}
	return t
}

// stepOf finds the step that a printed call came from: the last in which the model
// sent that very call, or else that tool, or else the last of all.
func stepOf(steps []loop.Step, call chat.Call) int {
	arguments, _ := jsonval.Object(call.Arguments)
	sameTool := func(sent repair.Call) bool { return sent.Tool == call.Name }
	sameCall := func(sent repair.Call) bool {
		object, _ := jsonval.Object(sent.Sent.Arguments)
		return sameTool(sent) && jsonval.Equal(object, arguments)
	}
	for _, matches := range []func(repair.Call) bool{sameCall, sameTool} {
		for i, step := range slices.Backward(steps) {
			if slices.ContainsFunc(step.Attempts, func(a loop.Attempt) bool { return slices.ContainsFunc(a.Calls, matches) }) {
				return i
			}
		}
	}
	return len(steps) - 1
}

// outcomeOf takes the outcome that the traffic suggests, and corrects it by the
// calls that the agent printed.
func outcomeOf(step loop.Step, anyCall, asks bool) loop.Outcome {
	allAccepted := len(step.Accepted) >= len(step.Attempts[0].Calls)
	switch fromTraffic := step.Outcome; {
	case fromTraffic == loop.NoCall && anyCall:
		return loop.Rescued
	case fromTraffic == loop.NoCall:
		return fromTraffic
	case len(step.Accepted) == 0 && asks:
		return loop.Asked
	case len(step.Accepted) == 0 && fromTraffic == loop.Fallback:
		return fromTraffic
	case len(step.Accepted) == 0 && (fromTraffic != loop.Valid || !anyCall), !allAccepted && fromTraffic != loop.Valid && fromTraffic != loop.Healed:
		return loop.Dropped
	case fromTraffic == loop.Valid || fromTraffic == loop.Healed:
		return fromTraffic
	default:
		// The model's last version still failed, so the agent's own code put it right.
		return loop.Repaired
	}
}
