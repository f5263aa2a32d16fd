// Package execute carries out accepted calls, from a case's fixtures, at the
// user's endpoint or MCP server, and recovers from runtime failures in layers: a retry, an
// alternate tool, the rest of the batch, and a short message for the model.
package execute

import (
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"slices"
	"strings"
	"time"

	"toolmend/internal/chat"
	"toolmend/internal/contract"
	"toolmend/internal/contract/mcp"
	"toolmend/internal/dataset"
	"toolmend/internal/jsonval"
	"toolmend/internal/loop"
)

// maxTries counts the first try of a tool that is safe to repeat, too.
const maxTries = 3

// Options say who answers calls, and who approves them.
type Options struct {
	// Endpoint is a URL that answers every call. Without one, fixtures do.
	Endpoint string
	// Server, if set, answers every call instead.
	Server *mcp.Client
	// Approve decides on a tool that needs approval. Nil follows the case's list.
	Approve func(tool string, input json.RawMessage) bool
}

// invocation is one call, ready to run.
type invocation struct {
	tool *contract.Tool
	// sent is what the model wrote, and input what the tool gets.
	sent, input map[string]any
	encoded     json.RawMessage
}

func newInvocation(tool *contract.Tool, sent map[string]any) invocation {
	input := tool.Input(sent)
	return invocation{tool, sent, input, json.RawMessage(jsonval.Encode(input))}
}

// responder answers one try of a call. Tries count from 1.
type responder interface {
	respond(ctx context.Context, call invocation, try int) (result string, err error)
}

// transient marks a failure that may pass by itself.
type transient struct{ error }

// statusError is a failure with an HTTP status, real or scripted.
func statusError(status int, detail string) error {
	err := errors.New(strings.TrimSuffix(fmt.Sprintf("status %d: %s", status, detail), ": "))
	if slices.Contains([]int{408, 429, 502, 503, 504}, status) {
		return transient{err}
	}
	return err
}

type executor struct {
	tools     *contract.Set
	responder responder
	approve   func(tool string, input json.RawMessage) bool
}

// New returns the executor of one trial: scripted faults count their tries from its start.
func New(c *dataset.Case, opts Options) loop.Executor {
	e := &executor{tools: c.Tools, responder: endpoint{opts.Endpoint, endpointTimeout}, approve: opts.Approve}
	if opts.Server != nil {
		e.responder = liveTools{opts.Server, endpointTimeout}
	} else if opts.Endpoint == "" {
		e.responder = &fixtures{list: c.Fixtures, zone: c.Zone(), failed: map[int]int{}}
	}
	if e.approve == nil {
		e.approve = func(tool string, _ json.RawMessage) bool { return slices.Contains(c.Approve, tool) }
	}
	return e
}

// Execute runs every call of a batch in order, whatever becomes of the others.
func (e *executor) Execute(ctx context.Context, calls []chat.Call) []loop.Execution {
	executions := make([]loop.Execution, len(calls))
	for i, call := range calls {
		executions[i] = e.execute(ctx, call)
	}
	markPartial(executions)
	return executions
}

func (e *executor) execute(ctx context.Context, accepted chat.Call) loop.Execution {
	execution := loop.Execution{Tool: accepted.Name, Input: json.RawMessage("{}"), Status: loop.Failed, At: time.Now().UTC()}
	tool := e.tools.Lookup(accepted.Name)
	sent, readable := jsonval.Object(accepted.Arguments)
	if tool == nil || !readable {
		execution.Errors = []string{"the call is not valid, and was not run"}
		execution.Output, execution.Recovery = failedMessage(accepted.Name), loop.ByMessage
		return execution
	}
	call := newInvocation(tool, sent)
	execution.Input = call.encoded
	if !e.allowed(call) {
		execution.Status, execution.Output = loop.Denied, deniedMessage(tool.Name)
		return execution
	}
	result, err := e.try(ctx, call, &execution)
	switch {
	case err == nil:
		execution.Status, execution.Output = loop.Succeeded, resultMessage(result)
		if len(execution.Errors) > 0 {
			execution.Recovery = loop.ByRetry
		}
	case errors.Is(err, errNoFixture):
		// The tool works and has no such record, so there is nothing to recover from.
		execution.Output, execution.Recovery = notFoundMessage(tool.Name), loop.ByMessage
	default:
		e.handleFailure(ctx, call, &execution)
	}
	return execution
}

func (e *executor) allowed(call invocation) bool {
	return !call.tool.Settings.NeedsApproval || e.approve(call.tool.Name, call.encoded)
}

// try runs a call, and runs it again after a transient failure if that is
// safe. It adds the failures and the time taken to execution.
func (e *executor) try(ctx context.Context, call invocation, execution *loop.Execution) (string, error) {
	start := time.Now()
	defer func() { execution.LatencyMS += float64(time.Since(start).Microseconds()) / 1000 }()
	for try := 1; ; try++ {
		result, err := e.responder.respond(ctx, call, try)
		if err == nil {
			return result, nil
		}
		execution.Errors = append(execution.Errors, call.tool.Name+": "+err.Error())
		if _, isTransient := errors.AsType[transient](err); !isTransient || !call.tool.Settings.SafeToRepeat || try == maxTries {
			return "", err
		}
	}
}

func (e *executor) handleFailure(ctx context.Context, call invocation, execution *loop.Execution) {
	settings := call.tool.Settings
	if result, ok := e.tryAlternate(ctx, call, execution); ok {
		execution.Status, execution.Recovery, execution.Alternate = loop.Succeeded, loop.ByAlternate, settings.Alternate
		execution.Output = alternateMessage(call.tool.Name, settings.Alternate, result)
		return
	}
	execution.Output, execution.Recovery = strings.TrimSpace(settings.FailureMessage), loop.ByMessage
	if execution.Output == "" {
		execution.Output = failedMessage(call.tool.Name)
	}
	// An interrupted trial must not look like one that its tool ended.
	if settings.EndOnFailure && ctx.Err() == nil {
		execution.Recovery = loop.ByEnding
	}
}

// tryAlternate goes one step only, so that two tools may name each other.
func (e *executor) tryAlternate(ctx context.Context, failed invocation, execution *loop.Execution) (string, bool) {
	tool := e.tools.Lookup(failed.tool.Settings.Alternate)
	if tool == nil {
		return "", false
	}
	call := newInvocation(tool, failed.tool.WithDefaults(failed.sent))
	call.sent = failed.sent
	if issues := tool.ValidateValue(call.input); len(issues) > 0 {
		execution.Errors = append(execution.Errors, tool.Name+": not run, as the arguments do not fit it: "+issues[0].Message)
		return "", false
	}
	if !e.allowed(call) {
		execution.Errors = append(execution.Errors, tool.Name+": not run, as its approval was denied")
		return "", false
	}
	result, err := e.try(ctx, call, execution)
	return result, err == nil
}

// markPartial tells the model which calls failed, where others of the batch did not.
func markPartial(executions []loop.Execution) {
	var succeeded, failed []string
	for _, execution := range executions {
		switch execution.Status {
		case loop.Succeeded:
			succeeded = append(succeeded, execution.Tool)
		case loop.Failed:
			failed = append(failed, execution.Tool)
		}
	}
	for i := range executions {
		if execution := &executions[i]; len(succeeded) > 0 && execution.Recovery == loop.ByMessage {
			execution.Recovery = loop.ByPartial
			execution.Output += "\n" + partialMessage(succeeded, failed)
		}
	}
}
