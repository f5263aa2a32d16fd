package english

import (
	_ "embed" // for the word lists
	"slices"
	"strings"
	"unicode"

	lru "github.com/hashicorp/golang-lru/v2"
	snowball "github.com/kljensen/snowball/english"
)

// Set is a set of words in lower case.
type Set map[string]bool

// NewSet holds the words of a list that is parted by spaces.
func NewSet(list string) Set {
	set := Set{}
	for word := range strings.FieldsSeq(list) {
		set[word] = true
	}
	return set
}

// Any reports whether the set has one of words.
func (s Set) Any(words []string) bool {
	return slices.ContainsFunc(words, func(word string) bool { return s[word] })
}

// FunctionWords carry grammar, and name nothing.
var FunctionWords = NewSet(`a about above across after again against all along also am among an and another any anybody
	anyone anything anywhere are around as at away be because been before behind being below between both but by can cannot
	cant could did do does doing dont down during each either else etc even ever every everyone everything few for from had has
	have having he her here hers herself him himself his how however i if im in inside instead into is it its itself ive just
	least less many may maybe me might mine more most much must my myself near nearby neither never no nobody none nor not
	nothing now of off oh ok okay on once only onto or other others our ours ourselves out outside over own per perhaps please
	pls rather same shall she should since so some somebody someone something sometime somewhere still such than that thats the
	their theirs them themselves then there these they this those though through thru till to too toward towards under unless
	until up upon us very via was we well were what whatever whats when whenever where wherever whether which while who whom
	whose why will with within without would yeah yes yet you your yours yourself`)

// Negations deny what follows them.
var Negations = NewSet(`no not non never without dont cant cannot wont doesnt nor neither except excluding exclude skip omit
	avoid disable disabled ban restriction restrictions`)

var (
	//go:embed everyday.txt
	everydayList string
	//go:embed synonyms.txt
	synonymList string

	everyday = func() Set {
		set := Set{}
		for word := range NewSet(withoutComments(everydayList)) {
			set[uncachedStem(word)] = true
		}
		return set
	}()

	// synonymGroups maps a stem to the lines of the list that have it.
	synonymGroups = func() map[string][]int {
		groups := map[string][]int{}
		for i, line := range strings.Split(withoutComments(synonymList), "\n") {
			for word := range strings.FieldsSeq(line) {
				stem := uncachedStem(word)
				groups[stem] = append(groups[stem], i)
			}
		}
		return groups
	}()
)

func withoutComments(list string) string {
	return strings.Join(slices.DeleteFunc(strings.Split(list, "\n"), func(line string) bool { return strings.HasPrefix(line, "#") }), "\n")
}

type knownWord struct {
	stem   string
	common bool
}

// knownWords caches LookUp, which is otherwise most of the cost of reading a message.
var knownWords, _ = lru.New[string, knownWord](1 << 14)

// LookUp gives both Stem and Common for a word in lower case.
func LookUp(word string) (stem string, common bool) {
	const longestWord = 30
	if isFunctionWord := FunctionWords[word]; isFunctionWord || len(word) > longestWord {
		return word, isFunctionWord
	}
	known, ok := knownWords.Get(word)
	if !ok {
		// The word may be part of a long message, which the cache must not keep.
		word = strings.Clone(word)
		_, isNumber := numberWords[word]
		known.stem = uncachedStem(word)
		known.common = everyday[known.stem] || isNumber || calendarWord(word)
		knownWords.Add(word, known)
	}
	return known.stem, known.common
}

func uncachedStem(word string) string {
	if len(word) <= 2 || FunctionWords[word] {
		return word
	}
	return snowball.Stem(word, true)
}

// Stem takes the ending off a word in lower case.
func Stem(word string) string {
	stem, _ := LookUp(word)
	return stem
}

// Common reports whether a word in lower case may turn up in any request, and so is no value.
func Common(word string) bool {
	_, common := LookUp(word)
	return common
}

// Alike reports whether two stems are forms of one word: "notif" and "notifi", "bed" and "bedroom".
func Alike(a, b string) bool {
	if len(a) > len(b) {
		a, b = b, a
	}
	rest, ok := strings.CutPrefix(b, a)
	return ok && (rest == "" || len(a) > 2 && (rest == "room" || rest == "e" && strings.HasSuffix(a, "s")) || len(a) >= 5 && len(rest) <= 3)
}

// Related reports whether two stems are alike or near in meaning.
func Related(a, b string) bool {
	return RelatedToAny(a, []string{b})
}

// RelatedToAny reports whether a stem is Related to one of some others.
func RelatedToAny(stem string, others []string) bool {
	groups := synonymGroups[stem]
	return slices.ContainsFunc(others, func(other string) bool {
		return Alike(stem, other) || slices.ContainsFunc(groups, func(group int) bool { return slices.Contains(synonymGroups[other], group) })
	})
}

// foreignWords are frequent in other languages of the Latin script, and are not English.
var foreignWords = NewSet(`und ich der das ist ein eine einen mit fur bitte nicht von nach wie mir um auf morgen
	je les des une est pour avec dans vous mon du au et pas qui sur moi demain
	que por para una con del quiero necesito favor como mi un en y manana hoy
	uma nao com meu voce preciso quero amanha il che di sono vorrei della domani
	ik het een van voor naar graag niet jag och att jeg og til ett
	jest nie na sie dla czy prosze bir ve icin lutfen saya yang dan untuk ke dari`)

// Readable reports whether texts, taken together, are in English. Known tells
// of further English stems, such as those of a tool's description.
func Readable(known Set, texts ...*Text) bool {
	var english, foreign, words, letters, otherScript int
	for _, t := range texts {
		for i, token := range t.Tokens {
			if token.Kind != Word {
				continue
			}
			for _, r := range token.Text {
				if letters++; r > unicode.MaxASCII && !unicode.Is(unicode.Latin, r) {
					otherScript++
				}
			}
			// Names, and the parts of an address or an id, are in no language.
			if token.Capital && !token.First && !token.Upper || len(token.Text) == 1 || token.Joined && !t.Is(i-1, "(", `"`) || t.Is(i+1, "@", "_") {
				continue
			}
			switch stem, common := LookUp(token.Text); {
			case common || units[token.Text].Known() || known[stem] || synonymGroups[stem] != nil:
				english++
			case token.Upper:
				continue
			case foreignWords[token.Text]:
				foreign++
			case token.Capital:
				continue // The first word may be a name too.
			}
			words++
		}
	}
	return otherScript*5 <= letters && foreign*3 <= english && (english*10 >= words*4 || words <= english+2 && foreign == 0 && (english > 0 || words <= 1))
}
