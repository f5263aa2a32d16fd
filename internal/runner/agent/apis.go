package agent

import (
	"bytes"
	"cmp"
	"net/http"
	"slices"
	"strings"

	"toolmend/internal/backend/wire"
	"toolmend/internal/chat"
	"toolmend/internal/jsonval"
)

// api is a chat API, by the end of its path.
type api string

const (
	ollamaChat      api = "/api/chat"
	openAIChat      api = "/chat/completions"
	openAIResponses api = "/responses"
)

// apiOf is empty for any request but a chat.
func apiOf(r *http.Request) api {
	for _, known := range []api{ollamaChat, openAIChat, openAIResponses} {
		if r.Method == http.MethodPost && strings.HasSuffix(r.URL.Path, string(known)) {
			return known
		}
	}
	return ""
}

// chatRequest is a request of the agent, as it is sent on.
type chatRequest struct {
	api     api
	body    []byte
	model   string
	streams bool
	added   []chat.Message
	// askedForUsage is set where the proxy, and not the agent, asked a stream for its token counts.
	askedForUsage bool
}

func readRequest(api api, body []byte) chatRequest {
	fields := jsonval.Raw(body).Fields()
	request := chatRequest{api: api, body: body, model: fields.Text("model"), streams: string(fields["stream"]) == "true"}
	for _, item := range fields.First("messages", "input").Items() {
		message := chat.ReadMessage(item.Fields()).Message
		if item.Get("type").Text() == "function_call_output" {
			message = chat.ReadResult(item.Fields())
		}
		if request.added = append(request.added, message); message.Role == chat.Assistant || message.Role == "" {
			request.added = nil
		}
	}
	if api == openAIChat && request.streams && fields["stream_options"] == nil {
		request.body = bytes.Replace(body, []byte("{"), []byte(`{"stream_options":{"include_usage":true},`), 1)
		request.askedForUsage = true
	}
	return request
}

// readReply returns the model's reply, or the server's problem, and the body that the agent gets.
func (r chatRequest) readReply(status int, body []byte) (_ chat.Reply, forAgent []byte, problem string) {
	if status != http.StatusOK {
		reply, problem := refusedReply(body, cmp.Or(wire.ErrorMessage(body), http.StatusText(status)))
		return reply, body, problem
	}
	chunks := [][]byte{body}
	if !jsonval.Raw(body).IsValid() {
		chunks = slices.Collect(bytes.Lines(body))
	}
	var output wire.Output
	var response jsonval.Raw
	for _, line := range chunks {
		chunk := jsonval.Raw(bytes.TrimSpace(bytes.TrimPrefix(line, []byte("data:"))))
		// A line that is not a chunk, such as [DONE], goes to the agent unread.
		switch {
		case !chunk.IsObject():
		case r.api == ollamaChat:
			_, _ = output.AddOllama(chunk)
		case r.api == openAIChat:
			_, _ = output.AddOpenAI(chunk)
			if r.askedForUsage && len(chunks) > 1 && chunk.Get("usage").Exists() && len(chunk.Get("choices").Items()) == 0 {
				continue
			}
		case chunk.Get("output").IsArray():
			response = chunk
		case chunk.Get("response", "output").IsArray():
			response = chunk.Get("response")
		}
		forAgent = append(forAgent, line...)
	}
	switch {
	case response != nil:
		return readResponse(response), forAgent, ""
	case output.Error != "" || !output.Seen:
		reply, problem := refusedReply(output.ErrorBody, cmp.Or(output.Error, "the reply holds no message"))
		return reply, forAgent, problem
	}
	return output.Served(), forAgent, ""
}

// refusedReply tells an error that is the model's own bad output from a problem of the server.
func refusedReply(body []byte, message string) (_ chat.Reply, problem string) {
	if reply, ok := wire.FailedGeneration(body); ok {
		return reply, ""
	}
	if reply, ok := wire.Refused(message); ok {
		return reply, ""
	}
	return chat.Reply{}, message
}

// readResponse reads a whole response of OpenAI's Responses API.
func readResponse(response jsonval.Raw) chat.Reply {
	usage := response.Get("usage")
	reply := chat.Reply{Usage: chat.Usage{PromptTokens: int(usage.Get("input_tokens").Int()), CompletionTokens: int(usage.Get("output_tokens").Int())}}
	for _, item := range response.Get("output").Items() {
		switch fields := item.Fields(); fields.Text("type") {
		case "function_call":
			reply.Calls = append(reply.Calls, chat.ReadCall(fields))
		case "message":
			reply.Content += chat.ReadMessage(fields).Content
		}
	}
	return reply
}
