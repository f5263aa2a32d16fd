package logs

import (
	"cmp"
	"errors"
	"fmt"
	"slices"
	"strings"

	"toolmend/internal/chat"
	"toolmend/internal/production/capture"
)

// readGenAI reads OpenTelemetry's GenAI convention, and the numbered
// attributes that OpenLLMetry wrote before it.
func readGenAI(s span) (modelCall, error) {
	a := s.attributes
	values, err := openAll(a, "gen_ai.input.messages", "gen_ai.output.messages")
	switch operation := a.Text("gen_ai.operation.name", "llm.request.type"); {
	case operation == "" && !a.Has("gen_ai.output.messages", "gen_ai.completion.0.role"),
		operation != "" && !slices.Contains([]string{"chat", "generate_content", "text_completion"}, operation):
		return modelCall{}, NotModelCall
	case err != nil:
		return modelCall{}, err
	}
	input, output := values[0], values[1]
	if !output.Exists() {
		input, output = firstOf(unflatten(a, "gen_ai.prompt"), input), unflatten(a, "gen_ai.completion")
	}
	call := modelCall{
		format: capture.GenAI, tools: firstOf(a["gen_ai.tool.definitions"], numberedFunctions(a)),
		messages: append(systemMessage(a["gen_ai.system_instructions"].Embedded()), readMessages(input, chat.User).messages...),
		response: response{id: a.Text("gen_ai.response.id"), model: a.Text("gen_ai.request.model", "gen_ai.response.model")},
	}
	if !call.response.readReply(output) {
		return call, NoContent
	}
	reason := cmp.Or(output.Get("0", "finish_reason").Text(), a["gen_ai.response.finish_reasons"].Embedded().Get("0").Text())
	call.response.reply.FinishReason = finishReason(reason)
	return call, nil
}

// numberedFunctions opens the schemas, which OpenLLMetry writes as strings.
func numberedFunctions(attributes fields) raw {
	functions := fields{}
	for key, value := range attributes {
		if strings.HasSuffix(key, ".parameters") || strings.HasSuffix(key, ".input_schema") {
			value = value.Embedded()
		}
		functions[key] = value
	}
	return unflatten(functions, "llm.request.functions")
}

// readVercel reads the ai.* attributes of the Vercel AI SDK.
func readVercel(s span) (modelCall, error) {
	a := s.attributes
	if operation := cmp.Or(a.Text("ai.operationId"), s.name); !strings.HasSuffix(operation, "Text.doGenerate") && !strings.HasSuffix(operation, "Text.doStream") {
		return modelCall{}, NotModelCall
	}
	values, err := openAll(a, "ai.prompt.messages", "ai.response.toolCalls")
	if err != nil {
		return modelCall{}, err
	}
	if !a.Has("ai.response.text", "ai.response.toolCalls") {
		err = NoContent
	}
	reply := chat.Reply{
		Content: a.Text("ai.response.text"), Thinking: a.Text("ai.response.reasoning"),
		Calls: chat.ReadCalls(values[1].Items()), FinishReason: finishReason(a.Text("ai.response.finishReason")),
	}
	return modelCall{
		format: capture.Vercel, messages: readMessages(values[0], chat.User).messages, tools: a["ai.prompt.tools"],
		response: response{reply: reply, id: a.Text("ai.response.id"), model: a.Text("ai.model.id", "ai.response.model")},
	}, err
}

// readOpenInference reads Arize's convention. It uses several attributes for
// each message, so a long conversation overflows the SDK's limit; the raw
// request and response then stand in.
func readOpenInference(s span) (call modelCall, err error) {
	a := s.attributes
	if cmp.Or(a.Text("openinference.span.kind"), "LLM") != "LLM" {
		return modelCall{}, NotModelCall
	}
	if output := pluck(unflatten(a, "llm.output_messages"), "message"); s.lostAttributes || !output.Exists() {
		if call, err = readPayloads(a["input.value"], a["output.value"]); err != nil && s.lostAttributes && (!s.failed || !errors.Is(err, NoContent)) {
			return modelCall{}, fmt.Errorf("%w: the span lost attributes; raise OTEL_SPAN_ATTRIBUTE_COUNT_LIMIT", Damaged)
		}
	} else {
		call.messages = readMessages(pluck(unflatten(a, "llm.input_messages"), "message"), chat.User).messages
		call.response.readReply(output)
		call.response.reply.FinishReason = finishReason(a.Text("llm.finish_reason"))
		call.tools = openInferenceTools(a)
	}
	parameters := a["llm.invocation_parameters"].Embedded().Fields()
	call.tools = firstOf(call.tools, parameters.First("tools", "functions"))
	call.format, call.response.model = capture.OpenInference, cmp.Or(parameters.Text("model"), a.Text("llm.model_name"))
	return call, err
}

func openInferenceTools(attributes fields) raw {
	return pluck(unflatten(attributes, "llm.tools"), "tool", "json_schema")
}

// readPayloads reads an input and an output that were recorded as the
// framework had them: a request and a response, or just the messages.
func readPayloads(input, output raw) (modelCall, error) {
	var call modelCall
	input, output = input.Embedded(), output.Embedded()
	if request := input.Fields(); request.Has("messages", "input") {
		call.messages, call.tools = requestMessages(request), request.First("tools", "functions")
	} else {
		call.messages = readMessages(input, chat.User).messages
	}
	return readOutput(call, output)
}

// readOutput adds a response, or just its message, to a call.
func readOutput(call modelCall, output raw) (_ modelCall, err error) {
	switch body := output.Fields(); {
	case len(call.messages) == 0 || !output.Exists():
		return call, NoContent
	case body.Has("choices", "output", "done"):
		call.response, err = readResponse(output)
		// The Responses API repeats the request's tools and instructions.
		call.tools = firstOf(call.tools, body["tools"])
		if call.messages[0].Role != chat.System {
			call.messages = append(systemMessage(body["instructions"]), call.messages...)
		}
	case output.IsString() || body.Has("tool_calls", "toolCalls") || isMessage(output) || isMessage(output.Get("0")):
		call.response = responseIn(body)
		reason := cmp.Or(call.response.reply.FinishReason, finishReason(output.Get("0", "finish_reason").Text()))
		call.response.readReply(output)
		call.response.reply.FinishReason = reason
	default:
		// Structured output, which SDKs record as the object itself.
		call.response.reply.Content = output.Verbatim()
	}
	return call, err
}
