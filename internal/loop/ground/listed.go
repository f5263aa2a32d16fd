package ground

import (
	"regexp"
	"slices"
	"strings"

	"toolmend/internal/loop/ground/english"
)

// listedValue is one of the values that a free-text field's description gives as examples.
type listedValue struct {
	value string
	words []string
}

var valueList = regexp.MustCompile(`(?i)\b(?:for example|such as|e\.g\.)[:,]?\s*([^.;:()]+)`)

const maxListedWords = 4

// readListed finds the values of "For example: Thai, Tex-Mex or Fish and chips".
// One value alone shows a notation rather than a choice, and is not listed.
func (f *field) readListed() (listed []listedValue) {
	for _, list := range valueList.FindAllStringSubmatch(f.description, -1) {
		for item := range strings.SplitSeq(strings.ReplaceAll(list[1], " or ", ","), ",") {
			value := strings.Trim(strings.TrimPrefix(strings.TrimSpace(item), "and "), `"' `)
			if words := english.Words(value); len(words) > 0 && len(words) <= maxListedWords && value != "etc" {
				listed = append(listed, listedValue{value, words})
			}
		}
	}
	if len(listed) < 2 {
		return nil
	}
	// The longest is tried first, so that "American football" does not name Football.
	slices.SortStableFunc(listed, func(a, b listedValue) int { return len(b.words) - len(a.words) })
	return listed
}

// listedEvidence is stated where the user named a listed value, which may be an everyday word such as "pop".
func (k *checker) listedEvidence(f *field) (e evidence) {
	if f.kind != wordKind || len(f.listed) == 0 || k.several || f.inList || f.wantsList {
		return e
	}
	value, _ := f.value.(string)
	e.sure = true
	for _, t := range slices.Backward(k.users) {
		for i := 0; i < len(t.Tokens); i++ {
			at := slices.IndexFunc(f.listed, func(l listedValue) bool { return t.matchWords(i, l.words) > i })
			if at < 0 {
				continue
			}
			said := phrase{Span: english.Span{From: i, To: t.matchWords(i, f.listed[at].words)}, turn: t}
			if i = said.To - 1; t.Negated(said.Span) || k.vocabulary[t.stems[i]] && said.From == i || k.isInPlaceName(f, said) || k.claimedByAnother(f, said) {
				continue
			}
			e.add(f.listed[at].value, t, said.Span)
			e.stated, e.sure = true, e.sure && t.sinceLastCall
			e.traced = e.traced || f.value != nil && k.claims(f, said)
		}
	}
	// The model's own value may be what the user said elsewhere, or the tool's term for what was said.
	isSaid := value != "" && slices.ContainsFunc(k.users, func(t *turn) bool { return len(t.find(value)) > 0 }) && !k.isGenericValue(f, value)
	e.tolerated = slices.ContainsFunc(f.listed, func(l listedValue) bool { return strings.EqualFold(l.value, value) }) && f.required
	e.sure = e.sure && !isSaid
	return e
}

// isInPlaceName is true of the "Rock" of "in Little Rock", for a tool that takes a place.
func (k *checker) isInPlaceName(f *field, said phrase) bool {
	return slices.ContainsFunc(k.phrases(), func(p phrase) bool {
		return p.turn == said.turn && p.proper && p.Overlaps(said.Span) && len(f.others(placeKind)) > 0 && k.readsAsPlace(p)
	})
}
