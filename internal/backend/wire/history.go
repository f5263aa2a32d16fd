package wire

import (
	"bytes"
	"cmp"
	"encoding/json"
	"fmt"
	"regexp"
	"slices"
	"strings"

	"github.com/go-json-experiment/json/jsontext"
	"github.com/ollama/ollama/api"
	"github.com/ollama/ollama/model/renderers"
	"github.com/ollama/ollama/template"

	"toolmend/internal/chat"
	"toolmend/internal/jsonval"
)

// TemplateTraits describes how a server turns a conversation into a prompt. The zero value
// suits a server of which nothing is known.
type TemplateTraits struct {
	// ShowsOrphanResults means that a tool result needs no call before it.
	ShowsOrphanResults bool
	// LosesLaterSystem means that a system message after the first turn is dropped or refused.
	LosesLaterSystem bool
	// RefusesUserAfterTool means that an assistant turn must come between a tool
	// result and a user turn, as in Mistral's older templates.
	RefusesUserAfterTool bool

	// syntax is set where the template's way to write calls is known.
	syntax *callSyntax
	// losesCallsBesideText marks templates that show a turn's text or its calls, never both.
	losesCallsBesideText bool
}

// callSyntax is the text around calls: open NAME middle ARGUMENTS between ... end.
type callSyntax struct{ open, middle, between, end string }

var hermes = callSyntax{
	open:    "<tool_call>\n{\"name\": \"",
	middle:  `", "arguments": `,
	between: "}\n</tool_call>\n<tool_call>\n{\"name\": \"",
	end:     "}\n</tool_call>",
}

// IsJinja reports whether a template is Jinja, and not one of Go's.
func IsJinja(text string) bool {
	_, err := template.Parse(text)
	return err != nil && strings.Contains(text, "{%")
}

// OllamaTemplateTraits learns a model's traits by rendering sample conversations
// with its built-in renderer or its Go template. A Jinja template cannot be run
// here, and many refuse a later system message.
func OllamaTemplateTraits(renderer, goTemplate string) TemplateTraits {
	if renderer != "" || IsJinja(goTemplate) {
		sample := []api.Message{{Role: "system", Content: "@first"}, {Role: "user", Content: "@ask"}, {Role: "system", Content: "@text"}}
		prompt, _ := renderers.RenderWithRenderer(renderer, sample, nil, nil)
		return TemplateTraits{LosesLaterSystem: !strings.Contains(prompt, "@text")}
	}
	traits := TemplateTraits{ShowsOrphanResults: true}
	parsed, err := template.Parse(goTemplate)
	if err != nil {
		return traits
	}
	render := func(turn api.Message) string {
		var prompt strings.Builder
		messages := []api.Message{{Role: "user", Content: "@ask"}, turn, {Role: "user", Content: "@again"}}
		if parsed.Execute(&prompt, template.Values{Messages: messages}) != nil {
			return ""
		}
		return prompt.String()
	}
	before, after, ok := strings.Cut(render(api.Message{Role: "assistant", Content: "@text"}), "@text")
	if !ok {
		return traits
	}
	traits.LosesLaterSystem = !strings.Contains(render(api.Message{Role: "system", Content: "@text"}), "@text")

	arguments := api.NewToolCallFunctionArguments()
	arguments.Set("k", "v")
	call := api.ToolCall{Function: api.ToolCallFunction{Name: "@name", Arguments: arguments}}
	turn := api.Message{Role: "assistant", ToolCalls: []api.ToolCall{call, call}}
	calls, opens := strings.CutPrefix(render(turn), before)
	calls, closes := strings.CutSuffix(calls, after)
	parts := strings.Split(strings.ReplaceAll(calls, `{"k":"v"}`, "@name"), "@name")
	if opens && closes && len(parts) == 5 {
		traits.syntax = &callSyntax{parts[0], parts[1], parts[2], parts[4]}
		turn.Content = "@text"
		both := render(turn)
		traits.losesCallsBesideText = !strings.Contains(both, "@name") || !strings.Contains(both, "@text")
	}
	return traits
}

var (
	systemRefused = regexp.MustCompile(`(?i)system (message|role).{0,40}(beginning|first|start)|roles must alternate|unexpected role 'system'|only user.{0,30}roles`)
	userRefused   = regexp.MustCompile(`(?i)roles must alternate|role 'user' after role 'tool'`)
)

// Learn reads a server's refusal of a conversation, and returns the traits that explain it.
func (t TemplateTraits) Learn(refusal string, messages []chat.Message) TemplateTraits {
	sent, learnt := t.Adapt(messages), t
	for i := 1; i < len(sent); i++ {
		switch {
		case sent[i].Role == chat.System && systemRefused.MatchString(refusal):
			learnt.LosesLaterSystem = true
		case sent[i].Role == chat.User && sent[i-1].Role == chat.ToolRole && userRefused.MatchString(refusal):
			learnt.RefusesUserAfterTool = true
		}
	}
	return learnt
}

// Adapt rewrites a conversation so that the server accepts it and the
// model sees all of it. Calls that the server would refuse or alter become the
// text that the model wrote. Every other call has an id, and every result the
// id and name of its call.
func (t TemplateTraits) Adapt(messages []chat.Message) []chat.Message {
	out := make([]chat.Message, 0, len(messages))
	var unanswered []chat.Call
	inText := false
	for i := 0; i < len(messages); i++ {
		message := messages[i]
		for message.Role != chat.ToolRole && message.Role != chat.User && i+1 < len(messages) && messages[i+1].Role == message.Role {
			i++
			message.Content = paragraphs(message.Content, messages[i].Content)
			message.Thinking = paragraphs(message.Thinking, messages[i].Thinking)
			message.Calls = slices.Concat(message.Calls, messages[i].Calls)
		}
		switch message.Role {
		case chat.System:
			if len(out) > 0 && t.LosesLaterSystem {
				message.Role = chat.User
			}
		case chat.Assistant:
			message.Calls = withIDs(message.Calls, i)
			unanswered = slices.Clone(message.Calls)
			if inText = t.needsText(message); inText {
				message.Content, message.Calls = paragraphs(message.Content, t.write(message.Calls)), nil
			}
		case chat.ToolRole:
			if len(unanswered) > 0 {
				j := indexOfCall(unanswered, message)
				message.CallID, message.ToolName = unanswered[j].ID, cmp.Or(message.ToolName, unanswered[j].Name)
				unanswered = slices.Delete(unanswered, j, j+1)
			}
			if inText && !t.ShowsOrphanResults {
				message = chat.Message{Role: chat.User, Content: "<tool_response>\n" + message.Content + "\n</tool_response>"}
			}
		}
		// Some templates refuse two user turns in a row.
		if last := len(out) - 1; last >= 0 && message.Role == chat.User && out[last].Role == chat.User {
			out[last].Content = paragraphs(out[last].Content, message.Content)
			continue
		}
		if last := len(out) - 1; t.RefusesUserAfterTool && last >= 0 && message.Role == chat.User && out[last].Role == chat.ToolRole {
			out = append(out, chat.Message{Role: chat.Assistant, Content: "I see."})
		}
		out = append(out, message)
	}
	return out
}

func paragraphs(first, second string) string {
	if first == "" || second == "" {
		return first + second
	}
	return first + "\n\n" + second
}

func withIDs(calls []chat.Call, turn int) []chat.Call {
	calls = slices.Clone(calls)
	for i := range calls {
		if calls[i].ID == "" {
			calls[i].ID = fmt.Sprintf("c%04d%04d", turn, i) // Mistral's templates want nine letters or digits.
		}
		if calls[i].Name != "" && strings.TrimSpace(calls[i].Arguments) == "" {
			calls[i].Arguments = "{}"
		}
	}
	return calls
}

// indexOfCall finds a result's call by id, else by name, else by order.
func indexOfCall(calls []chat.Call, result chat.Message) int {
	if i := slices.IndexFunc(calls, func(call chat.Call) bool { return call.ID == result.CallID }); i >= 0 {
		return i
	}
	return max(0, slices.IndexFunc(calls, func(call chat.Call) bool { return call.Name == result.ToolName }))
}

func (t TemplateTraits) needsText(turn chat.Message) bool {
	return slices.ContainsFunc(turn.Calls, func(call chat.Call) bool {
		arguments := jsontext.Value(call.Arguments)
		if call.Name == "" || arguments.Kind() != '{' || !arguments.IsValid() {
			return true
		}
		overflows, rounds := floatDamage(call.Arguments)
		return overflows || t.syntax != nil && (rounds || t.losesCallsBesideText && turn.Content != "")
	})
}

// floatDamage reports what passing through float64 would do to the numbers.
func floatDamage(arguments string) (overflows, rounds bool) {
	decoder := jsontext.NewDecoder(bytes.NewBufferString(arguments))
	for {
		token, err := decoder.ReadToken()
		if err != nil {
			return false, rounds
		}
		if token.Kind() != '0' {
			continue
		}
		number := json.Number(token.String())
		float, err := number.Float64()
		if err != nil {
			return true, true
		}
		rounds = rounds || len(number) > 15 && !jsonval.Equal(number, json.Number(jsonval.Encode(float)))
	}
}

// write spells calls as the model would. One without a name is already text.
func (t TemplateTraits) write(calls []chat.Call) string {
	syntax := cmp.Or(t.syntax, &hermes)
	var text strings.Builder
	for i, call := range calls {
		if call.Name == "" {
			text.WriteString(call.Arguments)
			continue
		}
		if i == 0 || calls[i-1].Name == "" {
			text.WriteString(syntax.open)
		}
		text.WriteString(call.Name + syntax.middle + call.Arguments)
		if i+1 < len(calls) && calls[i+1].Name != "" {
			text.WriteString(syntax.between)
		} else {
			text.WriteString(syntax.end)
		}
	}
	return text.String()
}
