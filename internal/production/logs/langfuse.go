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

// readLangfuse reads the observations in a trace's export, in a page of the API, or alone, oldest first.
func (r *Reader) readLangfuse(_ string, line fields, _ raw) (records []Record) {
	observations := []fields{line}
	for _, item := range line.First("observations", "data").Items() {
		observations = append(observations, item.Fields())
	}
	observations = slices.DeleteFunc(observations, func(observation fields) bool { return !isObservation(observation) })
	slices.SortStableFunc(observations, func(a, b fields) int { return startOf(a).Compare(startOf(b)) })
	for _, observation := range observations {
		traceID := observation.Text("traceId", "trace_id")
		call, err := readObservation(observation)
		records = append(records, r.tracedRecord(fmt.Sprintf("trace %s observation %s", traceID, observation.Text("id")), call, err, traceID, startOf(observation)))
	}
	return records
}

// readLangfuseSpan reads an observation as Langfuse's SDKs send it, over OTLP.
func readLangfuseSpan(s span) (modelCall, error) {
	observation := fields{}
	for key, value := range s.attributes {
		observation[strings.TrimPrefix(key, "langfuse.observation.")] = value
	}
	observation["model"] = observation.First("model.name", "gen_ai.request.model")
	observation["modelParameters"] = observation["model.parameters"]
	observation["metadata"] = firstOf(observation["metadata"], unflatten(observation, "metadata"))
	return readObservation(observation)
}

func isObservation(record fields) bool {
	return record.Has("type") && record.Has("traceId", "trace_id") && record.Has("startTime", "start_time")
}

func startOf(record fields) time.Time { return timeOf(record.First("startTime", "start_time")) }

// readObservation reads a generation. Its payloads are the framework's own.
func readObservation(observation fields) (modelCall, error) {
	if !strings.EqualFold(observation.Text("type"), "generation") {
		return modelCall{}, NotModelCall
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
		observation["modelParameters"].Embedded().Get("tools"),
	} {
		if call.tools = tools.Embedded(); len(call.tools.Items()) > 0 {
			break
		}
	}
	call.format, call.response.model = capture.Langfuse, cmp.Or(observation.Text("model", "providedModelName", "provided_model_name"), call.response.model)
	return call, err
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
