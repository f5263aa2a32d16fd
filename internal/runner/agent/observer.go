package agent

import (
	"bytes"
	"cmp"
	"errors"
	"fmt"
	"io"
	"log"
	"net"
	"net/http"
	"net/http/httputil"
	"slices"
	"sync"
	"time"

	"toolmend/internal/backend"
	"toolmend/internal/backend/wire"
	"toolmend/internal/chat"
)

// exchange is one chat request of the agent, answered.
type exchange struct {
	// added are the request's messages after the model's last turn: the agent's feedback.
	added    []chat.Message
	reply    chat.Reply
	recorded bool
}

// observer is one trial's proxy. It passes every request on, and keeps the chats.
type observer struct {
	address  string
	server   *http.Server
	upstream backend.Endpoint
	// stop ends the agent, and says why.
	stop               func(error)
	silence, replyWait time.Duration

	mu        sync.Mutex
	watchdog  *time.Timer
	inFlight  int
	recorded  *chat.Reply
	exchanges []exchange
	// outage is set while the latest chat request has failed through no fault of the agent or the model.
	outage error
}

func startObserver(upstream backend.Endpoint, recorded *chat.Reply, silence, replyWait time.Duration, stop func(error)) (*observer, error) {
	listener, err := net.Listen("tcp", "127.0.0.1:0")
	if err != nil {
		return nil, err
	}
	o := &observer{address: "http://" + listener.Addr().String(), upstream: upstream, recorded: recorded, stop: stop, silence: silence, replyWait: replyWait}
	o.server = &http.Server{Handler: o, ReadHeaderTimeout: time.Minute}
	o.watchdog = time.AfterFunc(silence, o.timeOut)
	go func() { _ = o.server.Serve(listener) }() // It ends with close.
	return o, nil
}

func (o *observer) close() (_ []exchange, outage error) {
	_ = o.server.Close()
	o.mu.Lock()
	defer o.mu.Unlock()
	o.watchdog.Stop()
	return slices.Clone(o.exchanges), o.outage
}

func (o *observer) timeOut() {
	o.mu.Lock()
	defer o.mu.Unlock()
	if o.inFlight > 0 {
		o.outage = fmt.Errorf("the model server did not answer within %s", o.replyWait)
		o.stop(errors.New("was stopped"))
		return
	}
	o.stop(fmt.Errorf("hung: it was silent for %s (--timeout sets that)", o.silence))
}

// track adds change to the requests in flight, and resets the watchdog.
func (o *observer) track(change int) {
	o.mu.Lock()
	defer o.mu.Unlock()
	if o.inFlight += change; o.inFlight > 0 {
		o.watchdog.Reset(o.replyWait)
	} else {
		o.watchdog.Reset(o.silence)
	}
}

func (o *observer) keep(e exchange) {
	o.mu.Lock()
	defer o.mu.Unlock()
	if o.exchanges, o.outage = append(o.exchanges, e), nil; len(o.exchanges) >= maxReplies {
		o.stop(fmt.Errorf("hung: it was still asking the model after %d replies", maxReplies))
	}
}

func (o *observer) noteOutage(err error) {
	o.mu.Lock()
	defer o.mu.Unlock()
	o.outage = err
}

func (o *observer) takeRecorded() (reply *chat.Reply) {
	o.mu.Lock()
	defer o.mu.Unlock()
	reply, o.recorded = o.recorded, nil
	return reply
}

func (o *observer) ServeHTTP(w http.ResponseWriter, r *http.Request) {
	o.track(1)
	defer o.track(-1)
	proxy := httputil.ReverseProxy{Transport: o.upstream.Transport, ErrorLog: log.New(io.Discard, "", 0), Rewrite: func(r *httputil.ProxyRequest) {
		r.Out.URL, r.Out.Host = o.upstream.Resolve(r.In.URL), ""
		// The agent's key may be meant for another server.
		r.Out.Header.Del("Authorization")
		r.Out.Header.Del("Accept-Encoding")
	}}
	api := apiOf(r)
	if api == "" {
		proxy.ServeHTTP(w, r)
		return
	}
	body, err := io.ReadAll(http.MaxBytesReader(w, r.Body, wire.MaxReplyBytes))
	if err != nil {
		http.Error(w, err.Error(), http.StatusBadRequest)
		return
	}
	request := readRequest(api, body)
	if reply := o.takeRecorded(); reply != nil {
		o.keep(exchange{reply: *reply, recorded: true})
		request.writeRecorded(w, *reply)
		return
	}
	r.Body, r.ContentLength, r.TransferEncoding = io.NopCloser(bytes.NewReader(request.body)), int64(len(request.body)), nil
	start := time.Now()
	proxy.ModifyResponse = func(response *http.Response) error { return o.observe(request, response, start) }
	proxy.ErrorHandler = func(w http.ResponseWriter, r *http.Request, err error) {
		if r.Context().Err() == nil {
			o.noteOutage(err)
		}
		http.Error(w, err.Error(), http.StatusBadGateway)
	}
	proxy.ServeHTTP(w, r)
}

// observe reads a whole response before the agent sees any of it.
func (o *observer) observe(request chatRequest, response *http.Response, start time.Time) error {
	defer response.Body.Close()
	body, err := io.ReadAll(io.LimitReader(response.Body, wire.MaxReplyBytes))
	if err != nil {
		return err
	}
	reply, body, problem := request.readReply(response.StatusCode, body)
	response.Body, response.ContentLength = io.NopCloser(bytes.NewReader(body)), int64(len(body))
	response.Header.Del("Content-Length")

	o.mu.Lock()
	first := len(o.exchanges) == 0
	o.mu.Unlock()
	switch status := response.StatusCode; {
	case problem == "":
		reply.Usage.LatencyMS = cmp.Or(reply.Usage.LatencyMS, float64(time.Since(start).Microseconds())/1000)
		o.keep(exchange{added: request.added, reply: reply})
	case status != http.StatusBadRequest || first:
		// A later request that the server refuses is the agent's own doing.
		o.noteOutage(fmt.Errorf("the model server answered %d: %.300s", status, hideSecrets(problem)))
	}
	return nil
}
