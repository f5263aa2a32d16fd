// Package agent measures the user's own agent: a command that is started once
// for each trial, and whose requests to the model pass through an observing proxy.
package agent

import (
	"cmp"
	"context"
	"fmt"
	"strings"
	"time"

	"toolmend/internal/backend"
	"toolmend/internal/backend/wire"
	"toolmend/internal/chat"
	"toolmend/internal/contract"
	"toolmend/internal/jsonval"
	"toolmend/internal/loop"
)

const (
	// defaultSilence is how long an agent may go without a request before it counts as hung.
	defaultSilence = 2 * time.Minute
	// defaultReplyWait is the backends' own wait for a reply.
	defaultReplyWait = 10 * time.Minute
	// maxReplies ends an agent that would ask the model for ever.
	maxReplies = 50
)

// Command starts an agent.
type Command struct {
	// Line is given to the shell, in Dir or else the current folder.
	Line, Dir string
	// Timeout, if set, replaces both the longest silence and the longest wait for a reply.
	Timeout time.Duration
}

// Agent is a command as the subject of one trial.
type Agent struct {
	Command
	Tools  *contract.Set
	Clock  chat.Clock
	Server backend.Endpoint
}

// input is what the agent reads on standard input.
type input struct {
	Model    string         `json:"model"`
	Messages []chat.Message `json:"messages"`
	Tools    []wire.Tool    `json:"tools"`
}

// output is what the agent printed: the calls that it would have run, and its last words.
type output struct {
	calls  []chat.Call
	answer string
}

// Run starts the command, and makes a transcript of its traffic and its output.
// A recorded reply is the answer to its first request.
func (a Agent) Run(trial context.Context, conversation []chat.Message, recorded *chat.Reply) loop.Transcript {
	ctx, stop := context.WithCancelCause(trial)
	defer stop(nil)
	watch, err := startObserver(a.Server, recorded, cmp.Or(a.Timeout, defaultSilence), cmp.Or(a.Timeout, defaultReplyWait), stop)
	if err != nil {
		return loop.Transcript{Outcome: loop.Error, Detail: err.Error()}
	}
	stdin := jsonval.Encode(input{a.Server.Model, conversation, wire.Tools(a.Tools.Tools(false), false)})
	stdout, stderr, err := a.execute(ctx, watch.address, stdin)
	exchanges, outage := watch.close()

	var printed output
	switch cause := context.Cause(ctx); {
	case err != nil && cause != nil:
		err = cause
	case err != nil:
		err = fmt.Errorf("crashed (%w)", err)
	default:
		printed, err = parseOutput(stdout)
	}
	t := a.transcript(conversation, exchanges, printed, err == nil)
	if err != nil {
		t.Detail = failurePrefix + err.Error() + "; its standard error " + cmp.Or(stderr, "is empty")
	}
	switch {
	case outage != nil:
		t.Outcome, t.Detail = loop.Error, strings.TrimSuffix(failurePrefix+"got no reply: "+outage.Error()+"; "+t.Detail, "; ")
	case err != nil && (len(exchanges) == 0 || trial.Err() != nil):
		// It never reached the model, or was interrupted, so the trial says nothing of either.
		t.Outcome = loop.Error
	case err != nil:
		// Leaving such trials out would flatter an agent that crashes on the hard cases.
		t.Outcome, t.Steps[len(t.Steps)-1].Outcome = loop.Fallback, loop.Fallback
	}
	return t
}

const failurePrefix = "the agent "

// HasProcessProblem reports whether a transcript's Detail is about the agent's
// process, such as a crash, and should be shown as a warning.
func HasProcessProblem(t loop.Transcript) bool { return strings.HasPrefix(t.Detail, failurePrefix) }

// parseOutput takes the last line if the whole is not JSON, since libraries log to standard output.
func parseOutput(stdout string) (output, error) {
	stdout = strings.TrimSpace(strings.TrimPrefix(stdout, "\ufeff"))
	text := jsonval.Raw(stdout)
	if !text.IsValid() {
		text = jsonval.Raw(stdout[strings.LastIndexByte(stdout, '\n')+1:])
	}
	unreadable := fmt.Errorf(`printed unreadable output, %.200q, in place of {"calls": [{"name", "arguments"}], "answer": "…"}`, hideSecrets(stdout))
	fields := text.Fields()
	calls, answer := fields["calls"], fields["answer"]
	if !text.IsValid() || calls == nil && answer == nil || calls.Exists() && !calls.IsArray() || answer.Exists() && !answer.IsString() {
		return output{}, unreadable
	}
	printed := output{chat.ReadCalls(calls.Items()), answer.Text()}
	for i, call := range printed.calls {
		if call.Name == "" {
			return output{}, unreadable
		}
		printed.calls[i].ID, printed.calls[i].Arguments = fmt.Sprintf("call%05d", i+1), cmp.Or(call.Arguments, "{}")
	}
	return printed, nil
}
