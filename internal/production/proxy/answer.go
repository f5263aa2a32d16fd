package proxy

import (
	"bytes"
	"cmp"
	"crypto/rand"
	"fmt"
	"net/http"
	"slices"
	"strings"
	"time"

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
	stands := step.Outcome == loop.NoCall || step.Outcome == loop.Valid && slices.EqualFunc(first.output.Served().Calls, step.Accepted, sameCall)
	switch {
	case !stands || first.err != nil:
		s.rewrite(transcript)
	case !first.streamed && len(s.attempts) == 1:
		s.out.finish(first.body)
	case !first.streamed:
		s.out.finish(s.withCosts(first.body, transcript))
	case len(s.attempts) == 1 || first.costs == nil:
		s.out.finish(s.out.heldFrames())
	default:
		s.out.finish(bytes.Replace(s.out.heldFrames(), first.costsFrame, s.dialect.frame(s.withCosts(first.costs, transcript)), 1))
	}
}

func sameCall(served, accepted chat.Call) bool {
	return served.Name == accepted.Name && jsonval.EqualText(served.Arguments, accepted.Arguments)
}

// rewrite sends the step's result in the envelope of the upstream's first reply.
func (s *step) rewrite(transcript loop.Transcript) {
	step, first := transcript.Steps[0], s.attempts[0]
	if !first.streamed {
		s.out.add(first.output.Served().Content)
	}
	envelope := s.envelope()
	message := set(set(remove(get(envelope, s.dialect.message), "tool_calls"), "role", chat.Assistant), "content", s.remainingText(transcript))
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
		s.out.finish(s.withCosts(set(envelope, s.dialect.message, message), transcript))
	case s.dialect == ollama:
		// As from Ollama itself, the last chunk has the counts and no message.
		opening := remove(set(set(envelope, "message", message), "done", false), append([]string{"done_reason"}, ollama.counts...)...)
		closing := set(envelope, "message", chat.Message{Role: chat.Assistant})
		s.out.finish(slices.Concat(ollama.frame(opening), ollama.frame(s.withCosts(closing, transcript))))
	default:
		s.out.finish(s.lastEvents(envelope, message, transcript))
	}
}

// remainingText is what the client reads after the text that it already has.
func (s *step) remainingText(transcript loop.Transcript) (text string) {
	switch step := transcript.Steps[0]; {
	case step.Question != "":
		text = step.Question
	case len(step.Accepted) > 0 && len(step.Attempts[0].Calls) == 0:
		return "" // The rescued reply spoke of results that it had not fetched.
	case len(step.Accepted) > 0:
		// A retry's own prose answers our corrections, so calls keep that of the first attempt.
		return s.out.prose()[s.out.sent:]
	case step.Outcome == loop.Asked || step.Outcome == loop.NoCall:
		text = transcript.Answer
	default:
		// Text that drops the call may well claim that it was made.
		text = cmp.Or(s.opts.Policy.FallbackMessage, loop.DefaultFallbackMessage)
	}
	if strings.TrimSpace(string(s.out.text[:s.out.sent])) != "" {
		return "\n\n" + text
	}
	return text
}

// envelope is a response to write the result into, with whatever else the upstream put there.
func (s *step) envelope() []byte {
	now := time.Now()
	var envelope []byte
	switch first := s.attempts[0]; {
	case first.output.Seen && first.output.Error == "" && jsonval.Raw(first.body).IsValid():
		envelope = compact(first.body)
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
func (s *step) lastEvents(envelope, message jsonval.Raw, transcript loop.Transcript) []byte {
	envelope = set(remove(envelope, openAI.message, "usage"), "object", "chat.completion.chunk")
	if s.out.sent > 0 {
		// OpenAI's client would append this role to the one that it has.
		message = remove(message, "role")
	}
	events := slices.Concat(
		openAI.frame(set(set(envelope, "choices.0.delta", message), openAI.finish, nil)),
		openAI.frame(set(envelope, "choices.0.delta", struct{}{})))
	if s.attempts[0].costs != nil || string(get(s.body, "stream_options.include_usage")) == "true" {
		if usage := get(s.attempts[0].costs, "usage"); usage.IsObject() {
			envelope = set(envelope, "usage", compact(usage))
		}
		events = append(events, openAI.frame(s.withCosts(set(envelope, "choices", []struct{}{}), transcript))...)
	}
	return append(events, openAI.frame([]byte("[DONE]"))...)
}

// encodeCalls writes accepted calls over those of the upstream's last reply with
// as many, which keeps their ids and unknown fields.
func (s *step) encodeCalls(calls []chat.Call) jsonval.Raw {
	encoded := make([]jsonval.Raw, len(calls))
	for _, attempt := range s.attempts {
		if served := get(attempt.body, s.dialect.message+".tool_calls").Items(); len(served) == len(calls) {
			encoded = served
		}
	}
	for i, call := range calls {
		object := encoded[i]
		if object.Get("id").Text() == "" {
			object = set(object, "id", rand.Text()[:9]) // Mistral's templates take only nine letters or digits.
		}
		object = set(object, "function.name", call.Name)
		if s.dialect == ollama {
			object = set(set(object, "function.index", i), "function.arguments", jsonval.Raw(call.Arguments))
		} else {
			object = set(set(object, "type", "function"), "function.arguments", call.Arguments)
		}
		if s.dialect == openAI && s.out.streams {
			object = set(object, "index", i)
		}
		encoded[i] = object
	}
	return compact(jsonval.List(encoded...))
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
			sum += get(attempt.costs, path).Int()
		}
		if sum > 0 {
			response = set(response, path, sum)
		}
	}
	return response
}
