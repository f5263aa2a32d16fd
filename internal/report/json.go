package report

import (
	"bufio"
	"context"
	"encoding/json"
	"fmt"
	"regexp"
	"strings"

	"toolmend/internal/gate"
	"toolmend/internal/metrics"
	"toolmend/internal/record"
)

func writeJSON(_ context.Context, out *bufio.Writer, s runResults) error {
	return encodeJSON(out, "  ", struct {
		Run        string           `json:"run"`
		Cases      record.CaseKind  `json:"cases,omitempty"`
		Results    []metrics.Result `json:"results"`
		Provenance record.StoredRun `json:"provenance"`
		Gate       *gate.Verdict    `json:"gate,omitempty"`
	}{s.Run.ID, s.Kind, s.results, s.Run, s.Verdict})
}

// terminalControls are the characters that JSON leaves unescaped and a terminal acts on.
var terminalControls = regexp.MustCompile(`[\x7f-\x{9f}\x{61c}\x{200e}\x{200f}\x{202a}-\x{202e}\x{2066}-\x{2069}]`)

// encodeJSON also escapes terminalControls.
func encodeJSON(out *bufio.Writer, indent string, value any) error {
	var text strings.Builder
	encoder := json.NewEncoder(&text)
	encoder.SetEscapeHTML(false)
	encoder.SetIndent("", indent)
	if err := encoder.Encode(value); err != nil {
		return err
	}
	_, err := out.WriteString(terminalControls.ReplaceAllStringFunc(text.String(), func(control string) string {
		return fmt.Sprintf(`\u%04x`, []rune(control)[0])
	}))
	return err
}
