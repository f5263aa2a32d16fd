package logs

import (
	"cmp"
	"errors"
	"fmt"
	"slices"
	"strings"
	"time"

	"toolmend/internal/chat"
	"toolmend/internal/jsonval"
	"toolmend/internal/production/capture"
)

// observationsOf finds Langfuse's observations in a trace's export, in a page
// of its API, or alone. They come oldest first.
func observationsOf(record fields) []fields {
	if isObservation(record) {
		return []fields{record}
	}
	var observations []fields
	for _, item := range record.First("observations", "data").Items() {
		if observation := item.Fields(); isObservation(observation) {
			observations = append(observations, observation)
		}
	}
	slices.SortStableFunc(observations, func(a, b fields) int { return startOf(a).Compare(startOf(b)) })
	return observations
}

func isObservation(record fields) bool {
	return record.Has("type") && record.Has("traceId", "trace_id") && record.Has("startTime", "start_time")
}

func startOf(record fields) time.Time { return timeOf(record.First("startTime", "start_time")) }

// readObservation reads a generation. Its payloads are the framework's own.
func (r *Reader) readObservation(observation fields) Record {
	traceID := observation.Text("traceId", "trace_id")
	ref := fmt.Sprintf("trace %s observation %s", traceID, observation.Text("id"))
	if !strings.EqualFold(observation.Text("type"), "generation") {
		return Record{Ref: ref, Err: NotModelCall}
	}
	call, err := readPayloads(observation["input"], observation["output"])
	if errors.Is(err, NoContent) && observation.Text("level") == "ERROR" {
		err = call.fail(observation.First("statusMessage", "status_message"))
	}
	var listed raw
	call.messages, listed = liftTools(call.messages)
	metadata := observation["metadata"].Embedded().Fields()
	attributes := metadata["attributes"].Embedded().Fields()
	for _, tools := range []raw{
		call.tools, listed, attributes.First("gen_ai.tool.definitions", "ai.prompt.tools"), openInferenceTools(attributes), metadata["tools"],
	} {
		if call.tools = tools.Embedded(); len(call.tools.Items()) > 0 {
			break
		}
	}
	call.format, call.response.model = capture.Langfuse, cmp.Or(observation.Text("model", "providedModelName", "provided_model_name"), call.response.model)
	return r.tracedRecord(ref, call, err, traceID, startOf(observation))
}

// liftTools takes out the tool definitions that Langfuse's LangChain handler
// appends to the input as messages of the tool role.
func liftTools(messages []chat.Message) ([]chat.Message, raw) {
	var definitions []raw
	messages = slices.DeleteFunc(messages, func(message chat.Message) bool {
		content := raw(message.Content)
		if message.Role != chat.ToolRole || message.CallID != "" || !content.IsValid() {
			return false
		}
		tool := firstOf(content.Get("function"), content).Fields()
		isDefinition := tool.Has("name") && tool.Has("parameters", "input_schema")
		if isDefinition {
			definitions = append(definitions, content)
		}
		return isDefinition
	})
	return messages, jsonval.List(definitions...)
}
