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

// readGenAI reads OpenTelemetry's GenAI convention, and the numbered
// attributes that OpenLLMetry wrote before it.
func readGenAI(s span) (payload, error) {
	a := s.attributes
	values, err := a.whole("gen_ai.input.messages", "gen_ai.output.messages")
	switch operation := a.text("gen_ai.operation.name", "llm.request.type"); {
	case operation == "" && !a.has("gen_ai.output.messages", "gen_ai.completion.0.role"),
		operation != "" && !slices.Contains([]string{"chat", "generate_content", "text_completion"}, operation):
		return payload{}, NotModelCall
	case err != nil:
		return payload{}, err
	}
	input, output, tools := values[0], values[1], a["gen_ai.tool.definitions"]
	if !output.Exists() {
		input, output = a.nested("gen_ai.prompt"), a.nested("gen_ai.completion")
	}
	if !tools.Exists() {
		tools = numberedFunctions(a)
	}
	replies := readMessages(output, chat.Assistant)
	if len(replies) == 0 {
		return payload{}, NoContent
	}
	found := payload{format: capture.GenAI, tools: tools, response: answer{
		reply: replyOf(replies), id: a.text("gen_ai.response.id"), model: a.text("gen_ai.request.model", "gen_ai.response.model"),
	}}
	found.messages = append(systemMessage(embedded(a["gen_ai.system_instructions"])), readMessages(input, chat.User)...)
	found.response.reply.FinishReason = finishReason(cmp.Or(output.Get("0.finish_reason").Str, embedded(a["gen_ai.response.finish_reasons"]).Get("0").Str))
	return found, nil
}

// numberedFunctions opens the schemas, which OpenLLMetry writes as strings.
func numberedFunctions(attributes fields) gjson.Result {
	functions := fields{}
	for key, value := range attributes {
		if strings.HasPrefix(key, "llm.request.functions.") {
			functions[key] = value
			if strings.HasSuffix(key, ".parameters") || strings.HasSuffix(key, ".input_schema") {
				functions[key] = embedded(value)
			}
		}
	}
	return functions.nested("llm.request.functions")
}

// readVercel reads the ai.* attributes of the Vercel AI SDK.
func readVercel(s span) (payload, error) {
	a := s.attributes
	if operation := cmp.Or(a.text("ai.operationId"), s.name); !strings.HasSuffix(operation, "Text.doGenerate") && !strings.HasSuffix(operation, "Text.doStream") {
		return payload{}, NotModelCall
	}
	values, err := a.whole("ai.prompt.messages", "ai.response.toolCalls")
	if err != nil {
		return payload{}, err
	}
	if !a.has("ai.response.text", "ai.response.toolCalls") {
		return payload{}, NoContent
	}
	reply := chat.Reply{
		Content: a.text("ai.response.text"), Thinking: a.text("ai.response.reasoning"),
		FinishReason: finishReason(a.text("ai.response.finishReason")),
	}
	for _, call := range values[1].Array() {
		reply.Calls = append(reply.Calls, readCall(fieldsOf(call)))
	}
	return payload{
		format: capture.Vercel, messages: readMessages(values[0], chat.User), tools: a["ai.prompt.tools"],
		response: answer{reply: reply, id: a.text("ai.response.id"), model: a.text("ai.model.id", "ai.response.model")},
	}, nil
}

// readOpenInference reads Arize's convention. It spends several attributes on
// each message, so a long conversation overflows the SDK's limit; the raw
// request and response then stand in.
func readOpenInference(s span) (payload, error) {
	a := s.attributes
	if cmp.Or(a.text("openinference.span.kind"), "LLM") != "LLM" {
		return payload{}, NotModelCall
	}
	parameters := fieldsOf(embedded(a["llm.invocation_parameters"]))
	output := a.nested("llm.output_messages").Get("#.message")
	var found payload
	if s.lostAttributes || !output.Exists() {
		var err error
		if found, err = readRaw(a["input.value"], a["output.value"]); err != nil && s.lostAttributes {
			return payload{}, fmt.Errorf("%w: the span lost attributes; raise OTEL_SPAN_ATTRIBUTE_COUNT_LIMIT", Damaged)
		} else if err != nil {
			return payload{}, err
		}
	} else {
		found.messages = readMessages(a.nested("llm.input_messages").Get("#.message"), chat.User)
		found.response.reply = replyOf(readMessages(output, chat.Assistant))
		found.response.reply.FinishReason = finishReason(a.text("llm.finish_reason"))
		found.tools = a.nested("llm.tools").Get("#.tool.json_schema")
	}
	if !found.tools.Exists() {
		found.tools = parameters.first("tools", "functions")
	}
	found.format, found.response.model = capture.OpenInference, cmp.Or(parameters.text("model"), a.text("llm.model_name"))
	return found, nil
}

// readRaw reads an input and an output that were recorded as the framework
// had them: a request and a response, or just the messages.
func readRaw(input, output gjson.Result) (payload, error) {
	input, output = embedded(input), embedded(output)
	if !input.Exists() || output.Type == gjson.Null {
		return payload{}, NoContent
	}
	var found payload
	if request := fieldsOf(input); request.has("messages", "input") {
		found.messages, found.tools = requestMessages(request), request.first("tools", "functions")
	} else {
		found.messages = readMessages(input, chat.User)
	}
	switch response := fieldsOf(output); {
	case response.has("choices", "output", "done"):
		var err error
		if found.response, err = readResponse(output); err != nil {
			return payload{}, err
		}
		// The Responses API repeats the request's tools and instructions.
		if !found.tools.Exists() {
			found.tools = response["tools"]
		}
		if len(found.messages) > 0 && found.messages[0].Role != chat.System {
			found.messages = append(systemMessage(response["instructions"]), found.messages...)
		}
	case output.Type == gjson.String || response.has("tool_calls", "toolCalls") || isMessage(output) || isMessage(output.Get("0")):
		found.response = langChainResponse(output)
		reason := cmp.Or(found.response.reply.FinishReason, finishReason(output.Get("0.finish_reason").Str))
		found.response.reply = replyOf(readMessages(output, chat.Assistant))
		found.response.reply.FinishReason = reason
	default:
		// Structured output, which SDKs record as the object itself.
		found.response.reply.Content = verbatim(output)
	}
	return found, nil
}
