package redact

import (
	"net/netip"
	"regexp"
	"strings"
)

var (
	ipv4Shape  = regexp.MustCompile(`\d{1,3}(?:\.\d{1,3}){3}`)
	versionCue = regexp.MustCompile(`(?i)(?:version|release|build|section|\boid)\W{0,4}$`)
)

// findIPs edits IP addresses. Those that name no machine of anyone's, such as 127.0.0.1, stay.
func (s *Scope) findIPs(v *view) {
	for start := 0; start < len(v.text); start++ {
		end := start
		for end < len(v.text) && isAddressByte(v.text[end]) {
			end++
		}
		if run := v.text[start:end]; len(run) >= len("1.1.1.1") && !s.maskIPv6(v, start, end) && strings.Count(run, ".") >= 3 {
			for _, match := range ipv4Shape.FindAllStringIndex(run, -1) {
				from, to := start+match[0], start+match[1]
				isPartOfMore := from > 1 && v.text[from-1] == '.' && isDigit(v.text[from-2]) || isWordByte(v.text, to+1) && v.text[to] == '.' && isDigit(v.text[to+1])
				if !isPartOfMore && !cued(versionCue, v.text, from) {
					s.maskIP(v, from, to)
				}
			}
		}
		start = end
	}
}

func isAddressByte(c byte) bool {
	return isDigit(c) || c == '.' || c == ':' || 'a' <= c|0x20 && c|0x20 <= 'f'
}

func (s *Scope) maskIPv6(v *view, start, end int) bool {
	run := strings.TrimRight(v.text[start:end], ".")
	if strings.Count(run, ":") < 2 || digitsOf(run) == "" {
		return false
	}
	// The run may begin with the end of a label, as in "source:2001:db8::1", or end before a remark.
	afterLabel := start + strings.IndexByte(run, ':') + 1
	end = start + len(run)
	return s.maskIP(v, start, end) || s.maskIP(v, afterLabel, end) || strings.HasSuffix(run, ":") && s.maskIP(v, start, end-1)
}

func (s *Scope) maskIP(v *view, start, end int) (isAddress bool) {
	address, err := netip.ParseAddr(v.text[start:end])
	if err != nil || isWordByte(v.text, start-1) || isWordByte(v.text, end) {
		return false
	}
	isMask := strings.HasPrefix(v.text[start:end], "255.")
	isPrivateNetwork := address.IsPrivate() && strings.HasPrefix(v.text[end-2:], ".0/")
	if !address.IsGlobalUnicast() && !address.IsLinkLocalUnicast() || isMask || isPrivateNetwork {
		v.replace(start, end, v.text[start:end]) // No later rule may change it.
		return true
	}
	v.replace(start, end, s.ips.get(address.String(), func(n int) string { return standInIP(address, n).String() }))
	return true
}

// standInIP is an address from the ranges for documentation, or from the same private range.
func standInIP(address netip.Addr, n int) netip.Addr {
	high, low := byte(n/254), byte(1+n%254)
	switch {
	case !address.Is4():
		return netip.AddrFrom16([16]byte{0x20, 0x01, 0x0d, 0xb8, 14: high, 15: low})
	case address.IsPrivate():
		return netip.AddrFrom4([4]byte{address.As4()[0], address.As4()[1], 113 + high, low})
	}
	return netip.AddrFrom4([4]byte{203, 0, 113 + high, low})
}
