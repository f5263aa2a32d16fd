package proxy

import (
	"io"
	"net/http"

	"toolmend/internal/backend/wire"
	"toolmend/internal/chat"
	"toolmend/internal/production/capture"
)

// observe passes an exchange through, and hands the sink a copy.
func (p *Proxy) observe(w http.ResponseWriter, r *http.Request, body []byte, clock chat.Clock) {
	reverse := p.reverse
	if p.opts.Sink != nil {
		reverse.ModifyResponse = func(response *http.Response) error {
			if response.Header.Get("Content-Encoding") == "" {
				response.Body = &copiedBody{ReadCloser: response.Body, deliver: func(copied []byte) {
					p.opts.Sink.Observe(capture.Exchange{Request: body, Response: copied, Status: response.StatusCode, At: clock.Now, Zone: clock.Zone})
				}}
			}
			return nil
		}
	}
	reverse.ServeHTTP(w, r)
}

// copiedBody delivers what was read when it is closed, unless that was too much to keep.
type copiedBody struct {
	io.ReadCloser
	copied  []byte
	deliver func([]byte)
}

func (b *copiedBody) Read(buffer []byte) (int, error) {
	n, err := b.ReadCloser.Read(buffer)
	if b.deliver != nil {
		if b.copied = append(b.copied, buffer[:n]...); len(b.copied) > wire.MaxReplyBytes {
			b.copied, b.deliver = nil, nil
		}
	}
	return n, err
}

func (b *copiedBody) Close() error {
	if b.deliver != nil {
		b.deliver(b.copied)
		b.deliver = nil
	}
	return b.ReadCloser.Close()
}
