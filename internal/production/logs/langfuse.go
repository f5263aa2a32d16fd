package logs

import (
	"cmp"
	"fmt"
	"slices"
	"strings"

	"github.com/tidwall/gjson"

	"toolmend/internal/chat"
	"toolmend/internal/production/capture"
)

// observationsOf finds Langfuse's observations in a trace's export, in a page
// of its API, or alone. They come oldest first.
func observationsOf(record fields) []fields {
	if isObservation(record) {
		return []fields{record}
	}
	var observations []fields
	for _, item := range listOf(record.first("observations", "data")) {
		if observation := fieldsOf(item); isObservation(observation) {
			observations = append(observations, observation)
		}
	}
	slices.SortStableFunc(observations, func(a, b fields) int {
		return timeOf(a.first("startTime", "start_time")).Compare(timeOf(b.first("startTime", "start_time")))
	})
	return observations
}

func isObservation(record fields) bool {
	return record.has("type") && record.has("traceId", "trace_id") && record.has("startTime", "start_time")
}

// readObservation reads a generation. Its payloads are the framework's own.
func (r *Reader) readObservation(observation fields) Record {
	traceID := observation.text("traceId", "trace_id")
	ref := fmt.Sprintf("trace %s observation %s", traceID, observation.text("id"))
	if !strings.EqualFold(observation.text("type"), "generation") {
		return Record{Ref: ref, Err: NotModelCall}
	}
	found, err := readRaw(observation["input"], observation["output"])
	if err != nil {
		return Record{Ref: ref, Err: err}
	}
	var listed gjson.Result
	found.messages, listed = liftTools(found.messages)
	metadata := fieldsOf(embedded(observation["metadata"]))
	attributes := fieldsOf(embedded(metadata["attributes"]))
	for _, tools := range []gjson.Result{
		found.tools, listed, attributes.first("gen_ai.tool.definitions", "ai.prompt.tools"),
		attributes.nested("llm.tools").Get("#.tool.json_schema"), metadata["tools"],
	} {
		if found.tools = embedded(tools); len(listOf(found.tools)) > 0 {
			break
		}
	}
	found.format, found.response.model = capture.Langfuse, cmp.Or(observation.text("model", "provided_model_name"), found.response.model)
	turn, err := r.tracedTurn(found, traceID, timeOf(observation.first("startTime", "start_time")))
	return recordOf(ref, turn, err)
}

// liftTools takes out the tool definitions that Langfuse's LangChain handler
// appends to the input as messages of the tool role.
func liftTools(messages []chat.Message) ([]chat.Message, gjson.Result) {
	var definitions []string
	messages = slices.DeleteFunc(messages, func(message chat.Message) bool {
		if message.Role != chat.ToolRole || message.CallID != "" {
			return false
		}
		tool := fieldsOf(inside(embedded(stringValue(message.Content)), "function"))
		isDefinition := tool.has("name") && tool.has("parameters", "input_schema")
		if isDefinition {
			definitions = append(definitions, message.Content)
		}
		return isDefinition
	})
	return messages, gjson.Parse("[" + strings.Join(definitions, ",") + "]")
}
