package chat

import "regexp"

var examples = regexp.MustCompile(`(?im)<examples>(?s:.*?)</examples>|<example>(?s:.*?)</example>|^Example(?: \d+)?: .*$`)

// WithoutExamples is a system prompt without its worked examples, whose values
// nobody has asked for. They stand in <example> or <examples> tags, or on a line that begins "Example: ".
func WithoutExamples(prompt string) string { return examples.ReplaceAllString(prompt, "") }
