// Package english finds the dates, times, quantities and names in English text.
//
// It has a grammar of its own because the date libraries for Go give one guess
// for a phrase. A check of a model's values needs every reading, the place of
// each phrase, and to know when a phrase has no reading that it can give.
package english

import (
	"iter"
	"maps"
	"slices"
	"strings"
	"unicode"
	"unicode/utf8"

	"golang.org/x/text/unicode/norm"
)

// Kind says what a token is made of.
type Kind uint8

// The kinds of token.
const (
	Mark Kind = iota
	Word
	Digits
)

// Token is a word, a number or one other character.
type Token struct {
	// Text is in lower case, without accents. "Don't" is "not", and "Bo's" is "bo".
	Text string
	// Start and End are byte offsets.
	Start, End int
	Kind       Kind
	// Capital is true if the first letter is upper case, and Upper if all of several are.
	Capital, Upper bool
	// Joined means that no space comes before it, and First that it begins a sentence.
	Joined, First bool
	// mayStartPhrase is true if a date, a time or a quantity can begin with the token.
	mayStartPhrase bool
}

// Span is the tokens from From up to, but not including, To.
type Span struct{ From, To int }

// Overlaps reports whether two spans of one text share a token.
func (s Span) Overlaps(other Span) bool { return s.From < other.To && other.From < s.To }

var phraseStarters = func() Set {
	set := NewSet(`a an half quarter upcoming day week q now currently asap immediately latest
		noon midday midnight sunrise sunset dawn dusk lunchtime`)
	for _, words := range []iter.Seq[string]{
		maps.Keys(numberWords), maps.Keys(ordinalWords), maps.Keys(scales), maps.Keys(counts), maps.Keys(months),
		maps.Keys(weekdays), maps.Keys(daysAhead), maps.Keys(dayParts), maps.Keys(shifts), maps.Keys(occasions),
	} {
		for word := range words {
			set[word] = true
		}
	}
	return set
}()

// Text is a message, split into tokens.
type Text struct {
	Raw    string
	Tokens []Token
	// quantities holds the quantity that begins at each token, once it has been read.
	quantities []*Quantity
}

// Split reads raw as tokens.
func Split(raw string) *Text {
	t := &Text{Raw: raw, Tokens: make([]Token, 0, len(raw)/3+1)}
	first, end := true, -1
	for at := 0; at < len(raw); {
		r, size := utf8.DecodeRuneInString(raw[at:])
		if unicode.IsSpace(r) {
			first, at = first || r == '\n', at+size
			continue
		}
		token := Token{Text: raw[at : at+size], End: at + size}
		if unicode.IsLetter(r) {
			token = wordAt(raw, at)
		} else if isDigit(raw, at) || r == '.' && at != end && isDigit(raw, at+1) {
			token = digitsAt(raw, at)
		}
		token.Start, token.Joined, token.First = at, at == end, first
		token.mayStartPhrase = token.Kind == Digits || phraseStarters[token.Text]
		t.Tokens = append(t.Tokens, token)
		first = token.Kind == Mark && (first || strings.ContainsRune(".!?:", r))
		at, end = token.End, token.End
	}
	return t
}

func isDigit(raw string, at int) bool { return at < len(raw) && '0' <= raw[at] && raw[at] <= '9' }

func digitsEnd(raw string, at int) int {
	for isDigit(raw, at) {
		at++
	}
	return at
}

// digitsAt reads 12, 12.5, 12:30 or 1,200. In "5,10" the comma parts two numbers.
func digitsAt(raw string, at int) Token {
	end := digitsEnd(raw, at)
	for isDigit(raw, end+1) {
		next := digitsEnd(raw, end+1)
		if raw[end] != '.' && raw[end] != ':' && (raw[end] != ',' || next-end != 4) {
			break
		}
		end = next
	}
	return Token{Kind: Digits, Text: strings.ReplaceAll(raw[at:end], ",", ""), End: end}
}

func lettersEnd(raw string, at int) int {
	if n := strings.IndexFunc(raw[at:], func(r rune) bool { return !unicode.IsLetter(r) && !unicode.IsMark(r) }); n >= 0 {
		return at + n
	}
	return len(raw)
}

func wordAt(raw string, at int) Token {
	end := lettersEnd(raw, at)
	word := raw[at:end]
	initial, size := utf8.DecodeRuneInString(word)
	token := Token{Kind: Word, Text: Fold(word), End: end, Capital: unicode.IsUpper(initial)}
	token.Upper = token.Capital && len(word) > size && word == strings.ToUpper(word)

	rest := raw[end:]
	if (token.Text == "a" || token.Text == "p") && len(rest) >= 2 && strings.EqualFold(rest[:2], ".m") && lettersEnd(raw, end+1) == end+2 {
		token.Text, token.End = token.Text+"m", end+2
		return token
	}
	// "U.S." is one word.
	for size == len(word) && token.Capital && strings.HasPrefix(raw[token.End:], ".") && lettersEnd(raw, token.End+1) == token.End+2 {
		token.Text, token.End, token.Upper = token.Text+Fold(raw[token.End+1:token.End+2]), token.End+2, true
	}
	if r, size := utf8.DecodeRuneInString(rest); r == '\'' || r == '’' || r == '"' && token.Text == "o" {
		if suffixEnd := lettersEnd(raw, end+size); suffixEnd > end+size {
			token.End = suffixEnd
			switch suffix := Fold(raw[end+size : suffixEnd]); suffix {
			case "t":
				token.Text = "not"
			case "s", "d", "m", "ll", "ve", "re":
			default:
				token.Text += suffix
			}
		}
	}
	return token
}

// Fold puts text in lower case and takes off its accents.
func Fold(text string) string {
	if !strings.ContainsFunc(text, func(r rune) bool { return r >= utf8.RuneSelf }) {
		return strings.ToLower(text)
	}
	return strings.Map(func(r rune) rune {
		if unicode.Is(unicode.Mn, r) {
			return -1
		}
		return unicode.ToLower(r)
	}, norm.NFD.String(text))
}

// At is the token at i, or an empty mark outside the text.
func (t *Text) At(i int) Token {
	if i < 0 || i >= len(t.Tokens) {
		return Token{}
	}
	return t.Tokens[i]
}

// Is reports whether the token at i is one of words.
func (t *Text) Is(i int, words ...string) bool { return slices.Contains(words, t.At(i).Text) }

// Skip is the position after the token at i if that is one of words, and otherwise i.
func (t *Text) Skip(i int, words ...string) int {
	if t.Is(i, words...) {
		return i + 1
	}
	return i
}

// Reads reports whether the tokens from i on are exactly words.
func (t *Text) Reads(i int, words ...string) bool {
	for k, word := range words {
		if t.At(i+k).Text != word {
			return false
		}
	}
	return true
}

// Quote is a span as it was written.
func (t *Text) Quote(s Span) string { return t.Raw[t.Tokens[s.From].Start:t.Tokens[s.To-1].End] }

// Has reports whether any token is in words.
func (t *Text) Has(words Set) bool {
	return slices.ContainsFunc(t.Tokens, func(token Token) bool { return words[token.Text] })
}

// EndsClause is true of punctuation that parts clauses, and outside the text.
func (t *Text) EndsClause(i int) bool { return t.Is(i, "", ".", ",", ";", "!", "?", ":", "but") }

// Before lists up to n tokens of the clause before a span, nearest first.
func (t *Text) Before(s Span, n int) []string {
	words := make([]string, 0, n)
	for i := s.From - 1; len(words) < n && !t.EndsClause(i); i-- {
		words = append(words, t.Tokens[i].Text)
	}
	return words
}

// After lists up to n tokens of the clause after a span, nearest first.
func (t *Text) After(s Span, n int) []string {
	var words []string
	for i := s.To; len(words) < n && !t.EndsClause(i); i++ {
		words = append(words, t.Tokens[i].Text)
	}
	return words
}

// Negated reports whether the words just before or after a span deny it.
// Two denials, as in "no ban on", cancel out.
func (t *Text) Negated(s Span) bool {
	denials := 0
	for _, word := range t.Before(s, 5) {
		if word == "and" || word == "with" || word == "if" {
			break
		}
		if Negations[word] {
			denials++
		}
	}
	if next := t.Skip(t.Skip(s.To, "is", "are"), "-"); t.Is(next, "not", "prohibited", "banned") || t.Reads(s.To, "-", "free") {
		denials++
	}
	return denials%2 == 1 || t.Reads(s.From-2, "anything", "but")
}

// Words lists the words and numbers of an identifier or a phrase: "maxPrice_usd" has three.
func Words(text string) []string {
	var spaced strings.Builder
	spaced.Grow(len(text))
	previous := ' '
	for _, r := range text {
		if unicode.IsUpper(r) && unicode.IsLower(previous) {
			spaced.WriteByte(' ')
		}
		spaced.WriteRune(r)
		previous = r
	}
	var words []string
	for _, token := range Split(spaced.String()).Tokens {
		if token.Kind != Mark {
			words = append(words, token.Text)
		}
	}
	return words
}
