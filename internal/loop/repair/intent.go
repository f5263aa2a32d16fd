package repair

import (
	"regexp"
	"slices"

	"toolmend/internal/chat"
	"toolmend/internal/contract"
	"toolmend/internal/jsonval"
)

// Prose around a call without markup either announces it or only displays it.
// Running what was only displayed is the worse mistake, so doubt means no call.
var (
	announcing = regexp.MustCompile(`(?i)\b(?:I['’]ll|I will|I['’]m|I am|I need to|let me|let['’]s|we['’]ll|we will|` +
		`calling|invoking|sure|okay|ok|on it|(?:function|tool) calls?)\b`)
	displaying = regexp.MustCompile(`(?i)\?|\b(?:examples?|e\.g|for instance|samples?|such as|looks? like|like (?:this|so)|` +
		`show\w*|explain\w*|illustrat\w+|would|could|might|you (?:can|may|should|need)|format|syntax|template|schema|signature|usage|` +
		`not|never|cannot|\w+n['’]t|if|once|confirm|called|sent|earlier)\b`)
)

// meant leaves out the calls that the reply only shows.
func (s *scanner) meant() []lifted {
	prose := s.prose.String()
	if prose == "" || !slices.ContainsFunc(s.calls, func(call lifted) bool { return !call.marked }) {
		return s.calls
	}
	marked, known := map[identity]bool{}, false
	for _, call := range s.calls {
		if call.marked {
			marked[identityOf(s.tools, call.Call)] = true
		} else {
			known = known || s.tools.Resolve(call.Name) != nil
		}
	}
	announced := known && (s.leads || announcing.MatchString(prose)) && !displaying.MatchString(prose)
	return slices.DeleteFunc(s.calls, func(call lifted) bool {
		return !call.marked && (!announced || marked[identityOf(s.tools, call.Call)])
	})
}

// identity is the same for two spellings of one call.
type identity struct {
	tool      *contract.Tool
	arguments string
}

func identityOf(tools *contract.Set, call chat.Call) identity {
	if object, ok := jsonval.Object(call.Arguments); ok {
		call.Arguments = jsonval.Encode(object)
	}
	return identity{tools.Resolve(call.Name), call.Arguments}
}

// withoutEchoes drops each found call that is the text of one already judged.
func withoutEchoes(tools *contract.Set, found []lifted, judged []Call) []lifted {
	if len(found) == 0 || len(judged) == 0 {
		return found
	}
	unechoed := map[identity]int{}
	for _, call := range judged {
		unechoed[identityOf(tools, call.Sent)]++
	}
	return slices.DeleteFunc(found, func(call lifted) bool {
		key := identityOf(tools, call.Call)
		unechoed[key]--
		return unechoed[key] >= 0
	})
}
