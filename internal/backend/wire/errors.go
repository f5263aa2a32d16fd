package wire

import (
	"regexp"
	"strings"

	"toolmend/internal/chat"
	"toolmend/internal/jsonval"
)

// ErrorMessage finds the message in any server's error body.
func ErrorMessage(body []byte) string {
	if raw := jsonval.Raw(body); raw.IsValid() {
		if raw.IsArray() {
			raw = raw.Get("0") // Gemini's errors come in a list.
		}
		for _, path := range [][]string{{"error", "message"}, {"error"}, {"message"}, {"detail"}} {
			if message := raw.Get(path...).Verbatim(); message != "" {
				return message
			}
		}
	}
	return strings.TrimSpace(string(body))
}

var (
	parserError = regexp.MustCompile(`(?i)^failed to parse (JSON|XML|tool)|failed to parse input at pos|XML syntax error|^tool '.*' not found` +
		`|(pars(e|ing)|invalid|incomplete|malformed|empty) .{0,20}(tool|function)[ _]?call|tool call pars|empty (function|tool) name` +
		`|^expected element type <|^unexpected end of JSON input|^invalid character '|^json: cannot unmarshal` +
		`|mismatched arg_key|does not match the expected .{0,30}format|^invalid diff:` +
		`|^tool ".*" is not declared|^required argument ".*" is missing|^empty argument name|(Glimmer|ATEM) `)
	repetition = regexp.MustCompile(`(?i)token repeat limit`)
	overflow   = regexp.MustCompile(`(?i)exceed.{0,40}context (size|length|window)|context (size|length|window).{0,40}(exceed|overflow)|maximum context length|longer than the context|prompt (is )?too long` +
		`|when (the )?context (the )?overflows|greater than the context length|n_keep.{0,12}>= ?n_ctx|reached context length|context_length_exceeded`)
	quotedText = regexp.MustCompile(`(?s)raw='(.*)', err=|^Failed to parse input at pos \d+: (.*)`)
)

// IsOverflow reports whether an error says that the context window is too small.
func IsOverflow(message string) bool { return overflow.MatchString(message) }

// Refused turns a server's error into the model's reply, where the error is
// about what the model wrote. Text that the error quotes is kept.
func Refused(message string) (chat.Reply, bool) {
	if repetition.MatchString(message) {
		return chat.Reply{FinishReason: chat.FinishLength, Refusal: message}, true
	}
	if !parserError.MatchString(message) {
		return chat.Reply{}, false
	}
	reply := chat.Reply{Refusal: message}
	if quoted := quotedText.FindStringSubmatch(message); quoted != nil {
		reply.Swallowed = quoted[1] + quoted[2]
	}
	return reply, true
}
