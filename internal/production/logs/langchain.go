package logs

import (
	"strings"

	"github.com/tidwall/gjson"
)

// isLangChain recognises LangChain's three forms of a message: serialised
// ({"lc", "id", "kwargs"}), stored ({"type", "data"}) and dumped ({"type", "content"}).
func isLangChain(message fields) bool {
	if message.has("lc") && message.has("kwargs") {
		return true
	}
	return !message.has("role") && roles[langChainRole(message.text("type"))] != "" && message.has("data", "content")
}

// openLangChain returns a message's role and its fields.
func openLangChain(message fields) (string, fields) {
	class := message.text("type")
	if path := message["id"].Array(); message.has("lc") && len(path) > 0 {
		class = path[len(path)-1].Str
	}
	if inner := fieldsOf(message.first("kwargs", "data")); inner != nil {
		message = inner
	}
	if role := message.text("role"); role != "" {
		return role, message
	}
	return langChainRole(class), message
}

// langChainRole turns a class such as AIMessageChunk into a type such as "ai".
func langChainRole(class string) string {
	return strings.ToLower(strings.TrimSuffix(strings.TrimSuffix(class, "Chunk"), "Message"))
}

// langChainResponse reads what a model's message says about the response that it came in.
func langChainResponse(value gjson.Result) answer {
	message := fieldsOf(value)
	if isLangChain(message) {
		_, message = openLangChain(message)
	}
	metadata := fieldsOf(message["response_metadata"])
	response := answer{
		id:    message.text("id"),
		model: metadata.text("model_name", "model"),
		at:    timeOf(metadata["created_at"]),
	}
	response.reply.FinishReason = finishReason(metadata.text("finish_reason", "done_reason", "stop_reason"))
	return response
}
