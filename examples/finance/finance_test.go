package main

import (
	"context"
	"hash/crc32"
	"path/filepath"
	"strings"
	"testing"

	"github.com/modelcontextprotocol/go-sdk/mcp"

	"toolmend/internal/contract/lint"
	"toolmend/internal/dataset"
)

// countWords stands in for an embedding model: texts are near if they share words.
func countWords(_ context.Context, texts []string) (vectors [][]float32, _ error) {
	for _, text := range texts {
		vector := make([]float32, 512)
		for word := range strings.FieldsSeq(strings.ToLower(strings.Trim(text, "."))) {
			vector[crc32.ChecksumIEEE([]byte(word))%512]++
		}
		vectors = append(vectors, vector)
	}
	return vectors, nil
}

func TestTools(t *testing.T) {
	path := filepath.Join(t.TempDir(), "finance.db")
	sessions := map[string]*mcp.ClientSession{}
	for _, user := range []string{"ada", "bo"} {
		a, err := openArchive(path, user, countWords)
		if err != nil {
			t.Fatal(err)
		}
		defer a.db.Close()
		near, far := mcp.NewInMemoryTransports()
		if _, err := newServer(a).Connect(t.Context(), far, nil); err != nil {
			t.Fatal(err)
		}
		if sessions[user], err = mcp.NewClient(&mcp.Implementation{Name: "test"}, nil).Connect(t.Context(), near, nil); err != nil {
			t.Fatal(err)
		}
		defer sessions[user].Close()
	}
	type arguments = map[string]any
	for _, c := range []struct {
		user, tool  string
		arguments   arguments
		want, never string
	}{
		{"ada", "retrieve_financial_report", arguments{"ticker": "KELP", "query": "main threat"}, "storms", "lithium"},
		{"ada", "retrieve_financial_report", arguments{"ticker": "KELP", "query": "sales", "year": 2024}, "310", "425"},
		{"ada", "retrieve_financial_report", arguments{"ticker": "VOLT", "query": "threat", "report_type": "10-Q"}, "recall", "lithium"},
		{"ada", "retrieve_financial_report", arguments{"ticker": "NONE", "query": "sales"}, "Nothing was found", "seaweed"},
		{"ada", "compute_financial_metric", arguments{"ticker": "KELP", "metric": "pe_ratio", "year": 2025}, "22.5", "20.0"}, // 1080 / 48
		{"ada", "save_memory", arguments{"text": "My broker is Quince."}, "Saved", "Quince"},
		{"ada", "search_memory", arguments{"query": "my broker"}, "Quince", "Marmalade"},
		{"bo", "search_memory", arguments{"query": "My broker is Quince.", "user": "ada"}, "Marmalade", "Quince"},
		{"ada", "search_memory", arguments{"query": "I am saving up to buy a vineyard."}, "sailboat", "vineyard"},
	} {
		result, err := sessions[c.user].CallTool(t.Context(), &mcp.CallToolParams{Name: c.tool, Arguments: c.arguments})
		if err != nil {
			t.Fatal(err)
		}
		if got := result.Content[0].(*mcp.TextContent).Text; !strings.Contains(got, c.want) || strings.Contains(got, c.never) {
			t.Errorf("%s, %s %v: got %q", c.user, c.tool, c.arguments, got)
		}
	}
}

func TestSuiteLoadsOnItsSavedListing(t *testing.T) {
	suite, err := dataset.Open(".")
	if err != nil {
		t.Fatal(err)
	}
	for c, err := range suite.Cases() {
		if err != nil {
			t.Error(err)
		} else if findings := lint.Ollama.Expectation(c); findings != nil {
			t.Errorf("%s: %+v", c.ID, findings)
		}
	}
}
