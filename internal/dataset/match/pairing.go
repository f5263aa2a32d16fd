package match

import "slices"

// Pairing pairs wanted things with given ones, one to one. It finds a full
// pairing whenever there is one (bipartite matching by augmenting paths). A
// greedy pass would not: a loose expectation could take what a strict one needs.
type Pairing struct {
	// Partner has, for each given thing, the wanted one that it is paired with, or -1.
	Partner []int
	fits    [][]int
}

// NewPairing returns a pairing with no pairs yet.
func NewPairing(wanted, given int, fits func(want, give int) bool) *Pairing {
	p := &Pairing{Partner: slices.Repeat([]int{-1}, given), fits: make([][]int, wanted)}
	for want := range wanted {
		for give := range given {
			if fits(want, give) {
				p.fits[want] = append(p.fits[want], give)
			}
		}
	}
	return p
}

// Assign finds a partner for a wanted thing. Those that have one keep one,
// though it may change.
func (p *Pairing) Assign(want int) bool { return p.assign(want, make([]bool, len(p.Partner))) }

func (p *Pairing) assign(want int, tried []bool) bool {
	if free := slices.IndexFunc(p.fits[want], func(give int) bool { return p.Partner[give] < 0 }); free >= 0 {
		p.Partner[p.fits[want][free]] = want
		return true
	}
	for _, give := range p.fits[want] {
		if tried[give] {
			continue
		}
		if tried[give] = true; p.assign(p.Partner[give], tried) {
			p.Partner[give] = want
			return true
		}
	}
	return false
}
