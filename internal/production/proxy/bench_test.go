package proxy

import (
	"bytes"
	"io"
	"net/http"
	"slices"
	"strings"
	"sync"
	"sync/atomic"
	"testing"
	"time"

	"toolmend/internal/backend/backendtest"
	"toolmend/internal/production/capture"
)

var modes = []struct{ name, policy string }{{"observe", ""}, {"heal", "feedback"}}

type discard struct{}

func (discard) Observe(capture.Exchange) {}
func (discard) Record(capture.Step)      {}

func fetch(b *testing.B, url, body string) (time.Duration, []byte) {
	start := time.Now()
	response, err := http.Post(url, "application/json", strings.NewReader(body))
	if err != nil {
		b.Error(err)
		return 0, nil
	}
	defer response.Body.Close()
	reply, err := io.ReadAll(response.Body)
	if err != nil || response.StatusCode != http.StatusOK {
		b.Error(response.Status, err)
	}
	return time.Since(start), reply
}

func medianMS(times []time.Duration) float64 {
	slices.Sort(times)
	return times[len(times)/2].Seconds() * 1000
}

// BenchmarkAddedLatency alternates a valid call sent directly and through the proxy.
func BenchmarkAddedLatency(b *testing.B) {
	upstream := serve(b, backendtest.Handler(func(backendtest.Request) backendtest.Response { return calls(good) }))
	for _, mode := range modes {
		for _, r := range routes {
			b.Run(mode.name+"/"+r.String(), func(b *testing.B) {
				proxy := start(b, Options{Upstream: upstream.URL, Policy: preset(mode.policy), Sink: discard{}})
				body := r.body(strings.Repeat("Please book room A for two hours. ", 60))
				var direct, proxied []time.Duration
				for b.Loop() {
					plain, _ := fetch(b, upstream.URL+r.path(), body)
					through, _ := fetch(b, proxy.URL+r.path(), body)
					direct, proxied = append(direct, plain), append(proxied, through)
				}
				b.ReportMetric(medianMS(proxied)-medianMS(direct), "added-ms")
				b.ReportMetric(medianMS(direct), "direct-ms")
			})
		}
	}
}

// BenchmarkConcurrentStreams holds 200 streams of 50 tokens a second. None
// starts before all are open, so a proxy that held fewer would never finish.
func BenchmarkConcurrentStreams(b *testing.B) {
	const streams, tokens = 200, 50
	r := route{ollama, true}
	var arrivals atomic.Pointer[sync.WaitGroup]
	upstream := serve(b, http.HandlerFunc(func(w http.ResponseWriter, request *http.Request) {
		_, _ = io.Copy(io.Discard, request.Body)
		arrivals.Load().Done()
		arrivals.Load().Wait()
		w.Header().Set("Content-Type", ollama.streamType)
		chunk, ticker := r.textChunk(" word"), time.NewTicker(time.Second/tokens)
		defer ticker.Stop()
		for range tokens {
			<-ticker.C
			_, _ = w.Write(chunk)
			_ = http.NewResponseController(w).Flush()
		}
		_, _ = io.WriteString(w, `{"message":{"tool_calls":[{"function":{"name":"book","arguments":`+good+`}}]},"done":true}`+"\n")
	}))
	round := func(b *testing.B, base string) []time.Duration {
		arrivals.Store(new(sync.WaitGroup))
		arrivals.Load().Add(streams)
		times := make([]time.Duration, streams)
		var clients sync.WaitGroup
		for i := range times {
			clients.Go(func() {
				var reply []byte
				if times[i], reply = fetch(b, base+r.path(), r.body("Book")); bytes.Count(reply, []byte(" word")) != tokens || !bytes.Contains(reply, []byte(good)) {
					b.Errorf("got %s", reply)
				}
			})
		}
		clients.Wait()
		return times
	}
	for _, mode := range modes {
		b.Run(mode.name, func(b *testing.B) {
			proxy := start(b, Options{Upstream: upstream.URL, Policy: preset(mode.policy), Sink: discard{}})
			var direct, proxied []time.Duration
			for b.Loop() {
				direct, proxied = append(direct, round(b, upstream.URL)...), append(proxied, round(b, proxy.URL)...)
			}
			b.ReportMetric(medianMS(proxied)/medianMS(direct), "time/direct")
		})
	}
}
