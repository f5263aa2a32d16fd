package ground

import (
	"slices"
	"strings"

	"github.com/agnivade/levenshtein"

	"toolmend/internal/loop/ground/english"
)

// find lists where a turn has a value, in full, misspelled or in a short form.
// What follows a comma, such as a state, need not have been said.
func (t *turn) find(value string) []english.Span {
	if spans, known := t.places[value]; known {
		return spans
	}
	main, _, _ := strings.Cut(value, ",")
	words := english.Words(strings.ToLower(main))
	if len(words) > 1 && words[0] == "the" {
		words = words[1:]
	}
	var spans []english.Span
	var code english.Token
	if len(words) == 1 {
		if first := english.Split(main).Tokens[0]; first.Upper && len(first.Text) <= 4 {
			code = first
		}
	}
	for i := 0; i < len(t.Tokens) && len(words) > 0; i++ {
		if end := t.matchNameAt(i, words, code); end > i {
			spans, i = append(spans, english.Span{From: i, To: end}), end-1
		}
	}
	if t.places == nil {
		t.places = map[string][]english.Span{}
	}
	t.places[value] = spans
	return spans
}

// matchNameAt is the end of words if the turn has them at i, and otherwise i. Code is set if they are a few capitals.
func (t *turn) matchNameAt(i int, words []string, code english.Token) (end int) {
	token := t.Tokens[i]
	if token.Kind == english.Mark {
		return i
	}
	if end = t.matchWords(i, words); end > i {
		return end
	}
	// All its words, with a slip or cut short: "San Fran", "Philly", "Sacremento".
	at := i
	for n, word := range words {
		if n > 0 {
			at = t.Skip(at, ".", "-")
		}
		if !resembles(t.At(at), word) {
			break
		}
		if at++; n == len(words)-1 || n > 0 && n == len(words)-2 && nameSuffixes[words[n+1]] {
			return at
		}
	}
	if token.Kind != english.Word || t.common(i) && !token.Upper {
		return i
	}
	// The word that tells it from others, as long as it is not part of another name: "Vegas", "Einstein".
	inName := func(i int) bool { return t.At(i).Capital && !t.At(i).First && t.isPlainWord(i) }
	inOtherName := inName(i-1) || inName(i+1) || namePrefixes[t.At(i-1).Text]
	if len(words) > 1 && len(words) <= 3 && !inOtherName && !namePrefixes[token.Text] && !nameSuffixes[token.Text] && slices.Contains(words, token.Text) {
		return i + 1
	}
	if standsFor(token, words) && !namePrefixes[token.Text] || token.Text == "la" && standsFor(token, words) && !inOtherName {
		return i + 1
	}
	// The value may itself be the short form: "LA" for "Los Angeles".
	if code.Upper {
		for end = i + 1; end <= i+4 && t.At(end-1).Kind == english.Word && (t.At(end-1).Capital || !t.common(end-1) || end == i+1); end++ {
			if standsFor(code, english.Words(t.Quote(english.Span{From: i, To: end}))) {
				return end
			}
		}
	}
	return i
}

func resembles(token english.Token, word string) bool {
	said := token.Text
	switch {
	case said == word:
		return true
	case token.Kind != english.Word || len(said) < 4 || len(word) < 5 || english.Common(said):
		return shortForms[said] == word || shortForms[word] == said && said != ""
	}
	nickname := strings.TrimRight(said, "y")
	return strings.HasPrefix(word, said) || len(nickname) >= 5 && nickname != said && strings.HasPrefix(word, nickname[:len(nickname)-1]) ||
		len(word) > 5 && said[0] == word[0] && levenshtein.ComputeDistance(said, word) <= len(word)/6
}

var shortForms = map[string]string{"st": "saint", "mt": "mount", "ft": "fort", "rd": "road", "ave": "avenue", "dr": "doctor", "blvd": "boulevard"}

// standsFor reports whether a token of a few letters is made from a name's
// letters, as initials and the codes of airports are: SD, NYC, LAX, ATL, PHX.
func standsFor(token english.Token, words []string) bool {
	short := token.Text
	if len(short) < 2 || len(short) > 4 || len(words) == 0 {
		return false
	}
	named := slices.DeleteFunc(slices.Clone(words), func(word string) bool { return word == "of" || word == "the" })
	if first := initials(named); len(first) > 1 {
		return strings.HasPrefix(short, first) && len(short) <= len(first)+1 || len(first) > 2 && first[:len(first)-1] == short
	}
	rest := words[0]
	if len(short) == 4 || len(rest) < 5 || short[0] != rest[0] || !token.Upper && !strings.HasPrefix(rest, short) {
		return false
	}
	for _, letter := range short {
		var found bool
		if _, rest, found = strings.Cut(rest, string(letter)); !found {
			return false
		}
	}
	return true
}

// mostlySaid reports whether half or more of a text's telling words are in the conversation.
func (k *checker) mostlySaid(value string) bool {
	stems := stemsOf(english.Words(value))
	said := 0
	for _, stem := range stems {
		if slices.ContainsFunc(k.users, func(t *turn) bool { return t.mentions([]string{stem}) }) || strings.Contains(k.text, stem) && len(stem) > 3 {
			said++
		}
	}
	return said > 0 && said*2 >= len(stems)
}
