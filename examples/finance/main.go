// Finance is an MCP server for a financial assistant: reports searched by
// meaning, metrics, and one user's long-term memory, all in SQLite.
package main

import (
	"cmp"
	"context"
	"encoding/json"
	"log"
	"os"

	"github.com/modelcontextprotocol/go-sdk/mcp"
)

func main() {
	// The user is the server's to know. No tool takes one, so no prompt can name another.
	user := os.Getenv("FINANCE_USER")
	if user == "" {
		log.Fatal("set FINANCE_USER to the user whose memories this server holds")
	}
	a, err := openArchive(cmp.Or(os.Getenv("FINANCE_DB"), ":memory:"), user, embedWithOllama)
	if err != nil {
		log.Fatal(err)
	}
	if err := newServer(a).Run(context.Background(), &mcp.StdioTransport{}); err != nil {
		log.Fatal(err)
	}
}

const ticker = `"ticker": {"type": "string", "pattern": "^[A-Z]{1,5}$", "description": "Stock symbol: 1 to 5 uppercase letters"}`

func newServer(a *archive) *mcp.Server {
	server := mcp.NewServer(&mcp.Implementation{Name: "finance", Version: "1"}, nil)
	readOnly := &mcp.ToolAnnotations{ReadOnlyHint: true}
	addTool(server, a.searchReports, &mcp.Tool{
		Name: "retrieve_financial_report", Description: "Search what a company's reports say about a topic.", Annotations: readOnly,
		InputSchema: json.RawMessage(`{"type": "object", "required": ["ticker", "query"], "properties": {` + ticker + `,
			"query": {"type": "string", "description": "The topic to look for"},
			"report_type": {"type": "string", "enum": ["10-K", "10-Q", "earnings_call"], "description": "Annual report, quarterly report or call"},
			"year": {"type": "integer", "description": "Fiscal year"}}}`),
	})
	addTool(server, a.computeMetric, &mcp.Tool{
		Name: "compute_financial_metric", Description: "Compute one metric for a company and year.", Annotations: readOnly,
		InputSchema: json.RawMessage(`{"type": "object", "required": ["ticker", "metric", "year"], "properties": {` + ticker + `,
			"metric": {"type": "string", "enum": ["pe_ratio", "return_on_equity", "debt_to_equity"], "description": "The metric"},
			"year": {"type": "integer", "description": "Fiscal year"}}}`),
	})
	addTool(server, a.remember, &mcp.Tool{
		Name: "save_memory", Description: "Save a fact about the user for later conversations.",
		InputSchema: json.RawMessage(`{"type": "object", "required": ["text"], "properties": {
			"text": {"type": "string", "description": "The fact, as one sentence"}}}`),
	})
	addTool(server, a.recall, &mcp.Tool{
		Name: "search_memory", Description: "Search what the user said in earlier conversations.", Annotations: readOnly,
		InputSchema: json.RawMessage(`{"type": "object", "required": ["query"], "properties": {
			"query": {"type": "string", "description": "The topic to look for"}}}`),
	})
	return server
}

// addTool serves a function that answers in text. The SDK checks the arguments against the schema.
func addTool[Arguments any](server *mcp.Server, run func(context.Context, Arguments) (string, error), tool *mcp.Tool) {
	mcp.AddTool(server, tool, func(ctx context.Context, _ *mcp.CallToolRequest, arguments Arguments) (*mcp.CallToolResult, any, error) {
		text, err := run(ctx, arguments)
		return &mcp.CallToolResult{Content: []mcp.Content{&mcp.TextContent{Text: text}}}, nil, err
	})
}
