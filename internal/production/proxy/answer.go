package proxy

import (
	"cmp"
	"crypto/rand"
	"encoding/json"
	"fmt"
	"net/http"
	"slices"
	"strings"
	"time"

	"github.com/tidwall/gjson"

	"toolmend/internal/chat"
	"toolmend/internal/jsonval"
	"toolmend/internal/loop"
)

// relayFailure tells the client that its own request failed, in the upstream's words if it has any.
func (s *step) relayFailure(a *attempt) {
	switch w := s.out.w; {
	case s.out.started && a.output.Error != "":
		s.out.finish(s.dialect.frame(a.body))
	case s.out.started:
		s.out.finish(s.dialect.frame(s.dialect.errorBody(s.upstreamFailure(a.err))))
	case a.status == 0 || a.status == http.StatusOK:
		s.badGateway(w, s.client, a.err)
	default:
		copyHeaders(w.Header(), a.header)
		w.WriteHeader(a.status)
		_, _ = w.Write(a.body) // The client may have gone.
	}
}

// answer gives the client valid calls, the model's own text, or the fallback message.
func (s *step) answer(transcript loop.Transcript) {
	step, first := transcript.Steps[0], s.attempts[0]
	s.out.w.Header().Set(OutcomeHeader, string(step.Outcome))
	untouched := first.err == nil && (step.Outcome == loop.NoCall ||
		step.Outcome == loop.Valid && slices.EqualFunc(first.output.Served().Calls, step.Accepted, sameCall))
	switch {
	case untouched && first.streamed:
		s.out.release()
	case untouched:
		s.out.finish(first.body)
	default:
		s.rewrite(transcript)
	}
}

func sameCall(served, accepted chat.Call) bool {
	if served.Name != accepted.Name || served.Arguments == accepted.Arguments {
		return served.Name == accepted.Name
	}
	a, errA := jsonval.Decode(served.Arguments)
	b, errB := jsonval.Decode(accepted.Arguments)
	return errA == nil && errB == nil && jsonval.Equal(a, b)
}

// rewrite sends the step's result in the envelope of the upstream's first reply.
func (s *step) rewrite(transcript loop.Transcript) {
	step, first := transcript.Steps[0], s.attempts[0]
	if !first.streamed {
		s.out.add(first.output.Served().Content)
	}
	// A retry's own prose answers our corrections, so calls keep that of the first attempt.
	text := s.out.prose()[s.out.sent:]
	if len(step.Accepted) == 0 {
		// Text that drops the call may well claim that it was made.
		text = cmp.Or(s.opts.Policy.FallbackMessage, loop.DefaultFallbackMessage)
		if step.Outcome == loop.Asked || step.Outcome == loop.NoCall {
			text = transcript.Answer
		}
		if strings.TrimSpace(string(s.out.text[:s.out.sent])) != "" {
			text = "\n\n" + text
		}
	}

	envelope := s.envelope()
	message := []byte(cmp.Or(gjson.GetBytes(envelope, s.dialect.message).Raw, "{}"))
	message = set(set(remove(message, "tool_calls"), "role", chat.Assistant), "content", text)
	finish := "stop"
	if len(step.Accepted) > 0 {
		message = set(message, "tool_calls", s.encodeCalls(step.Accepted))
		if s.dialect == openAI {
			finish = "tool_calls"
		}
	}
	envelope = set(remove(envelope, s.dialect.logprobs), s.dialect.finish, finish)

	switch {
	case !s.out.streams:
		s.out.finish(s.withCosts(set(envelope, s.dialect.message, json.RawMessage(message)), transcript))
	case s.dialect == ollama:
		// As from Ollama itself, the last chunk has the counts and no message.
		opening := remove(set(set(envelope, "message", json.RawMessage(message)), "done", false), append([]string{"done_reason"}, ollama.counts...)...)
		closing := set(envelope, "message", chat.Message{Role: chat.Assistant})
		s.out.finish(slices.Concat(ollama.frame(opening), ollama.frame(s.withCosts(closing, transcript))))
	default:
		s.out.finish(s.lastEvents(envelope, message, transcript))
	}
}

// envelope is a response to write the result into, with whatever else the upstream put there.
func (s *step) envelope() []byte {
	now := time.Now()
	var envelope []byte
	switch first := s.attempts[0]; {
	case first.output.Seen && first.output.Error == "" && gjson.ValidBytes(first.body):
		envelope = []byte(gjson.GetBytes(first.body, "@ugly").Raw)
	case s.dialect == ollama:
		envelope = set(set(nil, "model", s.model), "created_at", now.UTC())
	default:
		envelope = fmt.Appendf(nil, `{"id":"chatcmpl-%s","object":"chat.completion","created":%d,"model":%s,"choices":[{"index":0}]}`,
			rand.Text(), now.Unix(), jsonval.Encode(s.model))
	}
	if s.dialect == ollama {
		envelope = set(envelope, "done", true)
	}
	return envelope
}

// lastEvents ends an OpenAI stream: the message, the finish reason, and the usage if it is wanted.
func (s *step) lastEvents(envelope, message []byte, transcript loop.Transcript) []byte {
	envelope = set(remove(envelope, openAI.message, "usage"), "object", "chat.completion.chunk")
	events := slices.Concat(
		openAI.frame(set(set(envelope, "choices.0.delta", json.RawMessage(message)), openAI.finish, nil)),
		openAI.frame(set(envelope, "choices.0.delta", struct{}{})))
	if s.attempts[0].costs != nil || gjson.GetBytes(s.body, "stream_options.include_usage").Bool() {
		if usage := gjson.GetBytes(s.attempts[0].costs, "usage|@ugly"); usage.IsObject() {
			envelope = set(envelope, "usage", json.RawMessage(usage.Raw))
		}
		events = append(events, openAI.frame(s.withCosts(set(envelope, "choices", []struct{}{}), transcript))...)
	}
	return append(events, openAI.frame([]byte("[DONE]"))...)
}

// encodeCalls writes accepted calls over those of the upstream's last reply,
// which keeps their ids and unknown fields.
func (s *step) encodeCalls(calls []chat.Call) []json.RawMessage {
	served := gjson.GetBytes(s.attempts[len(s.attempts)-1].body, s.dialect.message+".tool_calls|@ugly").Array()
	encoded := make([]json.RawMessage, len(calls))
	for i, call := range calls {
		var object []byte
		if len(served) == len(calls) {
			object = []byte(served[i].Raw)
		}
		if gjson.GetBytes(object, "id").Str == "" {
			object = set(object, "id", rand.Text()[:9]) // Mistral's templates take only nine letters or digits.
		}
		object = set(object, "function.name", call.Name)
		if s.dialect == ollama {
			object = set(set(object, "function.index", i), "function.arguments", json.RawMessage(call.Arguments))
		} else {
			object = set(set(object, "type", "function"), "function.arguments", call.Arguments)
		}
		if s.dialect == openAI && s.out.streams {
			object = set(object, "index", i)
		}
		encoded[i] = object
	}
	return encoded
}

// withCosts writes the sums over all attempts, those of other models included.
func (s *step) withCosts(response []byte, transcript loop.Transcript) []byte {
	var usage chat.Usage
	for attempt := range transcript.Attempts() {
		usage.Add(attempt.Reply.Usage)
	}
	response = set(set(response, s.dialect.counts[0], usage.PromptTokens), s.dialect.counts[1], usage.CompletionTokens)
	if s.dialect == openAI {
		response = set(response, "usage.total_tokens", usage.Tokens())
	}
	for _, path := range s.dialect.counts[2:] {
		var sum int64
		for _, attempt := range s.attempts {
			sum += gjson.GetBytes(attempt.costs, path).Int()
		}
		if sum > 0 {
			response = set(response, path, sum)
		}
	}
	return response
}
