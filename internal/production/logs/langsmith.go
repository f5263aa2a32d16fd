package logs

import (
	"cmp"
	"errors"
	"fmt"
	"maps"

	"toolmend/internal/production/capture"
)

// readLangSmith reads a run with the runs below it, or a page of runs.
func (r *Reader) readLangSmith(_ string, line fields, _ raw) (records []Record) {
	if line.Has("run_type") {
		records = append(records, r.readRun(line))
	}
	for _, child := range line.First("child_runs", "runs").Items() {
		records = append(records, r.readLangSmith("", child.Fields(), nil)...)
	}
	return records
}

// readRun reads a model's run, as LangChain or a wrapped client records it.
func (r *Reader) readRun(run fields) Record {
	traceID := run.Text("trace_id")
	ref := fmt.Sprintf("trace %s run %s", traceID, run.Text("id"))
	if run.Text("run_type") != "llm" {
		return Record{Ref: ref, Err: NotModelCall}
	}
	request, output := fields{}, run["outputs"].Embedded()
	extra := run["extra"].Embedded().Fields()
	maps.Copy(request, extra["invocation_params"].Fields())
	maps.Copy(request, run["inputs"].Embedded().Fields())
	// LangChain takes a batch of conversations, and gives several generations for each.
	if first := request["messages"].Get("0"); first.IsArray() {
		request["messages"] = first
	}
	switch outputs := output.Fields(); {
	case outputs.Has("generations"):
		first := outputs["generations"].Get("0")
		output = firstOf(first.Get("0", "message"), first.Get("message"))
	case len(outputs) == 0:
		output = nil
	case len(outputs) == 1:
		output = firstOf(outputs.First("output", "message", "messages"), output)
	}
	call, err := readOutput(modelCall{messages: requestMessages(request), tools: request.First("tools", "functions")}, output)
	if errors.Is(err, NoContent) && run.Has("error") {
		err = call.fail(run["error"])
	}
	call.format = capture.LangSmith
	call.response.model = cmp.Or(request.Text("model", "model_name"), extra["metadata"].Get("ls_model_name").Text(), call.response.model)
	return r.tracedRecord(ref, call, err, traceID, startOf(run))
}
