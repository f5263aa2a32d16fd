package proxy

import (
	"bytes"
	"cmp"
	"context"
	"net/http"
	"time"

	"toolmend/internal/backend"
	"toolmend/internal/backend/wire"
	"toolmend/internal/chat"
	"toolmend/internal/loop/repair"
)

// retryTimeout bounds a retry. The first attempt is the client's own, and has its timeout.
const retryTimeout = 10 * time.Minute

// Chat implements chat.Model.
func (s *step) Chat(ctx context.Context, request chat.Request) (chat.Reply, error) {
	first := len(s.attempts) == 0
	if !first {
		var cancel context.CancelFunc
		ctx, cancel = context.WithTimeout(ctx, retryTimeout)
		defer cancel()
	}
	a := s.sendAdapted(ctx, request, first)
	s.attempts = append(s.attempts, a)

	served := a.output.Served()
	refusal, refused := a.rejectedReply()
	switch {
	case refused:
		served.Refusal, served.Swallowed, served.FinishReason = refusal.Refusal, refusal.Swallowed, refusal.FinishReason
		served.Content = cmp.Or(refusal.Content, served.Content)
	case a.err != nil:
		// A stand-in is for an outage, never for a client whom the upstream turned away.
		if first && a.status >= http.StatusMultipleChoices && a.status < http.StatusInternalServerError && a.status != http.StatusTooManyRequests {
			s.abort()
		}
		return chat.Reply{}, a.err
	}
	// On /v1, Ollama ends a stream without a word where its parser failed.
	lostError := s.dialect == openAI && a.streamed && !a.output.Done
	if (refused || lostError) && s.modelQuirks().HangsAfterParserError {
		backend.Unload(ctx, s.upstream.ollamaClient(s.client), s.model)
	}
	served.Usage.LatencyMS = cmp.Or(served.Usage.LatencyMS, float64(a.elapsed.Microseconds())/1000)
	reply := s.quirks.Recover(request, served, a.output.Raw())
	reply.Swallowed = cmp.Or(reply.Swallowed, refusal.Swallowed)
	if lostError && reply.Swallowed != "" {
		reply.FinishReason = ""
	}
	return s.allowLongAnswer(reply, first), nil
}

// sendAdapted sends a request again for as long as the upstream refuses a part that
// the proxy added, and that can be put otherwise. It remembers what then worked.
func (s *step) sendAdapted(ctx context.Context, request chat.Request, first bool) *attempt {
	body := s.requestBody(request, first)
	for adapted := false; ; adapted = true {
		a := s.send(ctx, body, first)
		if _, isReply := a.rejectedReply(); a.err == nil || isReply {
			if adapted {
				s.upstream.learnt.Store(s.model, s.quirks)
			}
			return a
		}
		if a.output.Error == "" || first && s.out.started {
			return a
		}
		s.quirks = s.modelQuirks().Learn(a.output.Error, request.Messages)
		next := s.requestBody(request, first)
		if bytes.Equal(next, body) {
			return a
		}
		body = next
	}
}

// rejectedReply reads an error that is about what the model wrote as the model's reply.
func (a *attempt) rejectedReply() (chat.Reply, bool) {
	if generation, ok := wire.FailedGeneration(a.output.ErrorBody); ok {
		return generation, true
	}
	if a.status != http.StatusOK && a.status < http.StatusInternalServerError {
		return chat.Reply{}, false
	}
	return wire.Refused(a.output.Error)
}

// allowLongAnswer lets prose that ran into the client's own token cap pass as text.
func (s *step) allowLongAnswer(reply chat.Reply, first bool) chat.Reply {
	if first && reply.FinishReason == chat.FinishLength && reply.Swallowed == "" && len(reply.Calls) == 0 {
		ended := reply
		ended.FinishReason = ""
		if len(repair.Judge(s.tools, ended, false)) == 0 {
			return ended
		}
	}
	return reply
}

func (s *step) modelQuirks() backend.Quirks {
	switch {
	case s.knowsQuirks:
	case s.isOllama:
		s.quirks = s.upstream.quirks(s.client, s.model)
	default:
		// SGLang takes the tools out of the prompt under tool_choice "none".
		s.quirks.NoToolChoice = s.upstream.isSGLang(s.client)
	}
	s.knowsQuirks = true
	return s.quirks
}
