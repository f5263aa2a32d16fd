package proxy

import (
	"net/http"

	"toolmend/internal/backend/wire"
)

// responder writes to the client. It passes the first attempt's chunks on as
// they come, and keeps back, in order, those from which a call may begin.
type responder struct {
	w       http.ResponseWriter
	dialect *dialect
	streams bool
	// header is the upstream's, and goes out with the first byte.
	header  http.Header
	started bool

	holdback
	held []heldChunk
	// holdsText keeps back all text, since the loop may put a call in its place.
	holdsText bool
	// closed means that nothing more goes out before the reply has been judged.
	closed bool
	// sent is the length of the text that the client has.
	sent int
}

type heldChunk struct {
	frame []byte
	// end is the length of the reply's text with this chunk's.
	end int
}

func (r *responder) offer(frame []byte, delta wire.Delta, last bool) {
	r.add(delta.Content)
	r.closed = r.closed || last || delta.HasCalls || r.holdsText && delta.Content != ""
	r.hold(frame)
	if !r.started && delta == (wire.Delta{}) {
		return // An empty opening chunk would send the headers before the outcome is known.
	}
	for !r.closed && len(r.held) > 0 && r.held[0].end <= r.proseEnd {
		r.write(r.held[0].frame)
		r.sent, r.held = r.held[0].end, r.held[1:]
	}
}

func (r *responder) hold(frame []byte) {
	r.held = append(r.held, heldChunk{frame, len(r.text)})
}

// heldFrames is what was kept back, as the upstream sent it.
func (r *responder) heldFrames() (frames []byte) {
	for _, chunk := range r.held {
		frames = append(frames, chunk.frame...)
	}
	return frames
}

// write sends part of a stream at once. A client that has gone cancels the
// request's context, so failed writes need no handling of their own.
func (r *responder) write(data []byte) {
	r.finish(data)
	_ = http.NewResponseController(r.w).Flush()
}

// finish sends the last of the response.
func (r *responder) finish(data []byte) {
	if !r.started {
		r.started = true
		contentType := "application/json"
		if r.streams {
			contentType = r.dialect.streamType
		}
		r.w.Header().Set("Content-Type", contentType)
		copyHeaders(r.w.Header(), r.header)
	}
	_, _ = r.w.Write(data)
}
