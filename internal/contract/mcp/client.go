package mcp

import (
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"maps"
	"slices"
	"strings"
	"sync"
	"time"

	"github.com/go-json-experiment/json/jsontext"
	"github.com/modelcontextprotocol/go-sdk/jsonrpc"
	sdk "github.com/modelcontextprotocol/go-sdk/mcp"

	"toolmend/internal/jsonval"
)

// ErrNoAnswer marks a call that the server neither answered nor refused.
var ErrNoAnswer = errors.New("the MCP server gave no answer")

// transportCodes are the JSON-RPC codes that the SDK gives to its own failures to send.
var transportCodes = []int64{-32004, -32005}

// Client reaches the servers of one Config. It connects on first use, and again
// after a server has gone away. It is safe for concurrent use.
type Client struct {
	Config Config

	mu       sync.Mutex
	sessions map[string]*session
}

// connected returns a session for each server, in the order of their names.
func (c *Client) connected(ctx context.Context) ([]*session, error) {
	c.mu.Lock()
	defer c.mu.Unlock()
	servers, err := c.Config.servers()
	if err != nil {
		return nil, err
	}
	if c.sessions == nil {
		c.sessions = map[string]*session{}
	}
	var sessions []*session
	for _, name := range slices.Sorted(maps.Keys(servers)) {
		s := c.sessions[name]
		if s == nil {
			if s, err = connect(ctx, name, servers[name]); err != nil {
				return nil, err
			}
			c.sessions[name] = s
		}
		sessions = append(sessions, s)
	}
	return sessions, nil
}

// Close stops the servers that were started.
func (c *Client) Close() {
	c.mu.Lock()
	defer c.mu.Unlock()
	for _, s := range c.sessions {
		s.close()
	}
	c.sessions = nil
}

// List returns the tools of a configuration's servers as a JSON file, and stops the servers.
func List(ctx context.Context, config Config) ([]byte, error) {
	c := Client{Config: config}
	defer c.Close()
	return c.list(ctx)
}

func (c *Client) list(ctx context.Context) ([]byte, error) {
	sessions, err := c.connected(ctx)
	if err != nil {
		return nil, err
	}
	var tools []jsonval.Raw
	owners := map[string]*session{}
	for _, s := range sessions {
		for _, tool := range s.tools {
			name := tool.Get("name").Text()
			if other := owners[name]; other != nil && other != s {
				return nil, fmt.Errorf("%s and %s both have a tool %q: pick servers by name", other.name, s.name, name)
			}
			owners[name], tools = s, append(tools, jsonval.Raw(s.hider.Replace(string(tool))))
		}
	}
	if len(tools) == 0 {
		return nil, errors.New("the MCP server lists no tools")
	}
	listing := jsontext.Value(jsonval.List(tools...))
	if err := listing.Indent(jsontext.WithIndent("  ")); err != nil {
		return nil, fmt.Errorf("the MCP server's listing: %w", err)
	}
	return append(listing, '\n'), nil
}

// Call runs a tool, and returns its result as text. A result that the server
// marks as an error is one.
func (c *Client) Call(ctx context.Context, tool string, arguments json.RawMessage, timeout time.Duration) (string, error) {
	sessions, err := c.connected(ctx)
	if err != nil {
		return "", fmt.Errorf("%w: %w", ErrNoAnswer, err)
	}
	i := slices.IndexFunc(sessions, func(s *session) bool {
		return slices.ContainsFunc(s.tools, func(listed jsonval.Raw) bool { return listed.Get("name").Text() == tool })
	})
	if i < 0 {
		return "", errors.New("no MCP server of the suite has this tool")
	}
	s := sessions[i]
	ctx, cancel := context.WithTimeoutCause(ctx, timeout, fmt.Errorf("it took over %v", timeout))
	defer cancel()
	result, err := s.CallTool(ctx, &sdk.CallToolParams{Name: tool, Arguments: arguments})
	refusal, _ := errors.AsType[*jsonrpc.Error](err)
	switch {
	case err == nil && result.IsError:
		return "", errors.New(s.hider.Replace(resultText(result)))
	case err == nil:
		return s.hider.Replace(resultText(result)), nil
	case ctx.Err() != nil:
		return "", fmt.Errorf("%w: %w", ErrNoAnswer, context.Cause(ctx))
	case refusal != nil && !slices.Contains(transportCodes, refusal.Code):
		return "", errors.New(s.describe(refusal))
	default:
		c.drop(s)
		return "", fmt.Errorf("%w: %s%s", ErrNoAnswer, s.describe(err), s.stderrEnd())
	}
}

func (c *Client) drop(s *session) {
	c.mu.Lock()
	defer c.mu.Unlock()
	if c.sessions[s.name] == s {
		delete(c.sessions, s.name)
		s.close()
	}
}

func resultText(result *sdk.CallToolResult) string {
	var parts []string
	for _, content := range result.Content {
		switch content := content.(type) {
		case *sdk.TextContent:
			parts = append(parts, content.Text)
		case *sdk.ResourceLink:
			parts = append(parts, content.URI)
		case *sdk.EmbeddedResource:
			if content.Resource != nil {
				parts = append(parts, content.Resource.Text)
			}
		default:
			parts = append(parts, "[an image or sound, which is not shown]")
		}
	}
	if parts == nil && result.StructuredContent != nil {
		return jsonval.Encode(result.StructuredContent)
	}
	return strings.Join(parts, "\n")
}
