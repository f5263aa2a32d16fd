package mcp

import (
	"bytes"
	"context"
	"errors"
	"fmt"
	"net/http"
	"net/url"
	"os/exec"
	"runtime"
	"strings"
	"sync"
	"time"

	sdk "github.com/modelcontextprotocol/go-sdk/mcp"

	"toolmend/internal/jsonval"
	"toolmend/internal/program"
	"toolmend/internal/text/terminal"
)

const (
	// startTimeout covers starting a server and listing its tools.
	startTimeout = time.Minute
	maxPages     = 1000
	// maxStderr is how many bytes of the end of a server's standard error an error shows.
	maxStderr = 2000
)

// session is one connection to one server.
type session struct {
	*sdk.ClientSession
	name   string
	hider  *strings.Replacer
	output output
	cancel context.CancelFunc
	// tools are as the server wrote them.
	tools []jsonval.Raw
}

// output keeps what is needed of a server's standard error and of its messages.
type output struct {
	sync.Mutex
	stderr []byte
	page   []jsonval.Raw
}

type writerFunc func(data []byte)

func (f writerFunc) Write(data []byte) (int, error) {
	f(data)
	return len(data), nil
}

func (o *output) addStderr(data []byte) {
	o.Lock()
	defer o.Unlock()
	o.stderr = append(o.stderr, data...)
	o.stderr = o.stderr[max(0, len(o.stderr)-4*maxStderr):]
}

// addMessage takes a page of tools from the SDK's log of messages. The SDK's own
// result holds schemas as maps, which lose the order of properties, and round large numbers.
func (o *output) addMessage(line []byte) {
	if message, ok := bytes.CutPrefix(line, []byte("read: ")); ok {
		if tools := jsonval.Raw(message).Get("result", "tools"); tools.IsArray() {
			o.Lock()
			defer o.Unlock()
			o.page = jsonval.Raw(bytes.Clone(tools)).Items()
		}
	}
}

// connect starts a server, or reaches it, and lists its tools through all their pages.
func connect(ctx context.Context, name string, server Server) (*session, error) {
	server, err := server.expanded()
	if err != nil {
		return nil, fmt.Errorf("%s: %w", name, err)
	}
	s := &session{name: name, hider: server.keyHider()}
	// Some transports end with the context that they connected under, so it must outlive this call.
	lasting, cancel := context.WithCancel(context.WithoutCancel(ctx))
	s.cancel = cancel
	ctx, stop := context.WithTimeoutCause(ctx, startTimeout, fmt.Errorf("no answer within %v", startTimeout))
	defer stop()
	defer context.AfterFunc(ctx, cancel)()

	client := sdk.NewClient(&sdk.Implementation{Name: "toolmend", Version: program.Version()}, nil)
	transport := &sdk.LoggingTransport{Transport: server.transport(&s.output), Writer: writerFunc(s.output.addMessage)}
	if s.ClientSession, err = client.Connect(lasting, transport, nil); err == nil {
		err = s.list(lasting)
	}
	if err != nil {
		s.close()
		if ctx.Err() != nil {
			err = context.Cause(ctx)
		}
		return nil, fmt.Errorf("%s did not list its tools: %s%s", name, s.describe(err), s.stderrEnd())
	}
	return s, nil
}

func (s *session) list(ctx context.Context) error {
	var cursor string
	for range maxPages {
		result, err := s.ListTools(ctx, &sdk.ListToolsParams{Cursor: cursor})
		if err != nil {
			return err
		}
		s.output.Lock()
		s.tools, s.output.page = append(s.tools, s.output.page...), nil
		s.output.Unlock()
		if cursor = result.NextCursor; cursor == "" {
			return nil
		}
	}
	return fmt.Errorf("the listing has more than the limit of %d pages", maxPages)
}

func (s *session) close() {
	if s.ClientSession != nil {
		_ = s.Close() // How a server exits changes no result.
	}
	s.cancel()
}

// describe words an error without the server's address, which may hold a key.
func (s *session) describe(err error) string {
	text := err.Error()
	if failure, ok := errors.AsType[*url.Error](err); ok {
		text = failure.Err.Error()
	}
	return terminal.Line(s.hider.Replace(text))
}

func (s *session) stderrEnd() string {
	s.output.Lock()
	defer s.output.Unlock()
	text := strings.TrimSpace(s.hider.Replace(string(s.output.stderr)))
	if text == "" {
		return ""
	}
	return "\nIts standard error ends with:\n" + terminal.Text(strings.ToValidUTF8(text[max(0, len(text)-maxStderr):], ""))
}

func (s Server) transport(out *output) sdk.Transport {
	client := &http.Client{Transport: withHeaders(s.Headers), CheckRedirect: sameOrigin}
	switch {
	case s.URL != "" && s.Type == "sse":
		return &sdk.SSEClientTransport{Endpoint: s.URL, HTTPClient: client}
	case s.URL != "":
		return &sdk.StreamableClientTransport{Endpoint: s.URL, HTTPClient: client, DisableStandaloneSSE: true}
	case s.isShellLine() && runtime.GOOS == "windows":
		s.Command, s.Args = "cmd", []string{"/C", s.Command}
	case s.isShellLine():
		s.Command, s.Args = "sh", []string{"-c", s.Command}
	}
	command := exec.Command(s.Command, s.Args...)
	command.Dir, command.Env, command.Stderr, command.WaitDelay = s.Dir, s.environment(), writerFunc(out.addStderr), time.Second
	return &sdk.CommandTransport{Command: command, TerminateDuration: 2 * time.Second}
}

type withHeaders map[string]string

func (h withHeaders) RoundTrip(request *http.Request) (*http.Response, error) {
	request = request.Clone(request.Context())
	for name, value := range h {
		request.Header.Set(name, value)
	}
	return http.DefaultTransport.RoundTrip(request)
}

// sameOrigin keeps headers and calls from any address that the user did not name.
func sameOrigin(request *http.Request, via []*http.Request) error {
	if first := via[0].URL; request.URL.Scheme != first.Scheme || request.URL.Host != first.Host || len(via) > 3 {
		return errors.New("it redirects to another address, which is not followed")
	}
	return nil
}
