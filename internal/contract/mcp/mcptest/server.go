// Package mcptest is an MCP server for tests, on the official SDK.
package mcptest

import (
	"cmp"
	"context"
	"encoding/json"
	"fmt"
	"log"
	"os"

	sdk "github.com/modelcontextprotocol/go-sdk/mcp"
)

// TideSchema is get_tide's, unless $TIDE_SCHEMA is set. Sorting its keys, or rounding its number, would show.
const TideSchema = `{"type":"object","required":["port"],"properties":{"port":{"type":"string","examples":["Dover"]},` +
	`"gauge":{"type":"integer","maximum":9007199254740993}}}`

// NewServer has two tools, one a page. get_tide echoes its arguments, and logs
// them to $CALL_LOG. For the port "secret" it fails with $TIDE_KEY, and for "crash" it exits.
func NewServer() *sdk.Server {
	server := sdk.NewServer(&sdk.Implementation{Name: "tides"}, &sdk.ServerOptions{PageSize: 1})
	handle := func(_ context.Context, request *sdk.CallToolRequest) (*sdk.CallToolResult, error) {
		sent := request.Params.Arguments
		if path := os.Getenv("CALL_LOG"); path != "" {
			if err := os.WriteFile(path, sent, 0o600); err != nil {
				return nil, err
			}
		}
		switch string(sent) {
		case `{"port":"crash"}`:
			log.Fatal("the gauge is gone")
		case `{"port":"refuse"}`:
			return nil, fmt.Errorf("no such port")
		case `{"port":"secret"}`:
			return &sdk.CallToolResult{IsError: true, Content: []sdk.Content{&sdk.TextContent{Text: "bad key " + os.Getenv("TIDE_KEY")}}}, nil
		}
		return &sdk.CallToolResult{Content: []sdk.Content{&sdk.TextContent{Text: "high water for " + string(sent)}}}, nil
	}
	server.AddTool(&sdk.Tool{
		Name: "get_tide", Description: "Get the tide", Annotations: &sdk.ToolAnnotations{ReadOnlyHint: true},
		InputSchema: json.RawMessage(cmp.Or(os.Getenv("TIDE_SCHEMA"), TideSchema)),
	}, handle)
	server.AddTool(&sdk.Tool{Name: "list_ports", Description: "List the ports", InputSchema: json.RawMessage(`{"type":"object"}`)}, handle)
	return server
}

// Main serves on standard input and output. It first creates $STARTED, if that is set.
func Main() {
	if path := os.Getenv("STARTED"); path != "" {
		if err := os.WriteFile(path, nil, 0o600); err != nil {
			log.Fatal(err)
		}
	}
	if err := NewServer().Run(context.Background(), &sdk.StdioTransport{}); err != nil {
		log.Fatal(err)
	}
}
