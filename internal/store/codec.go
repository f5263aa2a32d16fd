package store

import (
	"bytes"
	"encoding/binary"
	"errors"
	"math"
	"math/bits"

	"toolmend/internal/metrics"
)

var errDamaged = errors.New("the database holds damaged counts")

// codec reads or writes counts as varints. One method describes each type for
// both directions, so that they cannot disagree. A page decodes thousands of
// these, which JSON does too slowly: see BenchmarkCodec.
//
// The layout is part of the schema, but a new rate needs no change here: each
// is stored under its slot.
type codec struct {
	data    []byte
	reading bool
	damaged bool
	format1 bool
}

// codecMark opens every value since format 2. It is a varint that format 1 never wrote.
var codecMark = []byte{0x80, 0}

func encode[T any](value *T, layout func(*codec, *T)) []byte {
	c := codec{data: append(make([]byte, 0, 192), codecMark...)}
	layout(&c, value)
	return c.data
}

// newDecoder reads empty data as zeros.
func newDecoder(data []byte) codec {
	data, marked := bytes.CutPrefix(data, codecMark)
	return codec{data: data, reading: true, format1: !marked && len(data) > 0}
}

func (c *codec) err() error {
	if c.damaged {
		return errDamaged
	}
	return nil
}

func decode[T any](data []byte, layout func(*codec, *T)) (T, error) {
	var value T
	c := newDecoder(data)
	layout(&c, &value)
	return value, c.err()
}

func (c *codec) int(value *int) {
	// Nearly every count is one byte.
	if c.reading && len(c.data) > 0 && c.data[0] < 0x80 {
		*value, c.data = int(c.data[0]), c.data[1:]
		return
	}
	if !c.reading {
		c.data = binary.AppendUvarint(c.data, uint64(*value))
		return
	}
	number, size := binary.Uvarint(c.data)
	if size <= 0 && len(c.data) > 0 {
		c.damaged, c.data = true, nil
		return
	}
	*value, c.data = int(number), c.data[size:]
}

func (c *codec) ints(values ...*int) {
	for _, value := range values {
		c.int(value)
	}
}

// length writes n, or reads a length that the rest of the data can hold.
func (c *codec) length(n int) int {
	c.int(&n)
	if c.reading && (n < 0 || n > len(c.data)) {
		c.damaged, c.data = true, nil
		return 0
	}
	return n
}

func (c *codec) string(value *string) {
	n := c.length(len(*value))
	if c.reading {
		*value, c.data = string(c.data[:n]), c.data[n:]
	} else {
		c.data = append(c.data, *value...)
	}
}

// text reads a string without copying it.
func (c *codec) text() []byte {
	n := c.length(0)
	text := c.data[:n]
	c.data = c.data[n:]
	return text
}

// number reads a number.
func (c *codec) number() (n int) {
	c.int(&n)
	return n
}

// skipCounts reads past what counts wrote.
func (c *codec) skipCounts() {
	for range c.length(0) {
		c.text()
		c.number()
	}
}

func codeMap[K comparable, V any](c *codec, entries *map[K]V, key func(*codec, *K), value func(*codec, *V)) {
	n := c.length(len(*entries))
	if n == 0 {
		return
	}
	// One pair serves every entry, since its address escapes.
	var pair, zero struct {
		key   K
		value V
	}
	if !c.reading {
		for pair.key, pair.value = range *entries {
			key(c, &pair.key)
			value(c, &pair.value)
		}
		return
	}
	*entries = make(map[K]V, n)
	for range n {
		pair = zero
		key(c, &pair.key)
		value(c, &pair.value)
		(*entries)[pair.key] = pair.value
	}
}

func codeList[V any](c *codec, items *[]V, item func(*codec, *V)) {
	if n := c.length(len(*items)); c.reading && n > 0 {
		*items = make([]V, n)
	}
	for i := range *items {
		item(c, &(*items)[i])
	}
}

func (c *codec) counts(counts *map[string]int) { codeMap(c, counts, (*codec).string, (*codec).int) }

func (c *codec) count(n *metrics.Count) {
	c.int(&n.K)
	c.int(&n.N)
}

// slots reads or writes a mask with a bit for each rate that is present. Those rates follow it.
func (c *codec) slots(present func(slot int) bool) uint {
	mask := 0
	for slot := 0; !c.reading && slot < metrics.Slots; slot++ {
		if present(slot) {
			mask |= 1 << slot
		}
	}
	if c.int(&mask); mask>>metrics.Slots != 0 {
		c.damaged, mask = true, 0
	}
	return uint(mask)
}

func (c *codec) rateCounts(counts *metrics.RateCounts, level metrics.Level) {
	if c.format1 {
		c.format1Counts(counts, level)
		return
	}
	present := func(slot int) bool { return counts.At(slot) != nil && *counts.At(slot) != metrics.Count{} }
	for mask := c.slots(present); mask != 0; mask &= mask - 1 {
		if count := counts.At(bits.TrailingZeros(mask)); count != nil {
			c.count(count)
		} else {
			c.damaged = true
		}
	}
}

func (c *codec) cost(cost *metrics.Cost) {
	micros := int(math.Round(cost.LatencyMS * 1000))
	c.ints(&cost.Replies, &cost.PromptTokens, &cost.CompletionTokens, &micros)
	if c.reading {
		cost.LatencyMS = float64(micros) / 1000
	}
}

func (c *codec) tally(t *metrics.Tally) {
	c.ints(&t.Trials, &t.PolicyOnly)
	c.rateCounts(&t.RateCounts, metrics.OfResult)
	c.counts(&t.Outcomes)
	c.counts(&t.Grades)
	c.counts(&t.Flags)
	c.cost(&t.Cost)
	c.cost(&t.EscalationCost)
	codeList(c, &t.Retries, func(c *codec, retry *metrics.RetryTally) {
		c.count(&retry.Healed)
		c.cost(&retry.Cost)
	})
	codeMap(c, &t.Tools, (*codec).string, func(c *codec, slot **metrics.ToolTally) {
		if c.reading {
			*slot = new(metrics.ToolTally)
		}
		tool := *slot
		c.rateCounts(&tool.RateCounts, metrics.OfTool)
		c.counts(&tool.Recoveries)
		codeMap(c, &tool.Fields, (*codec).string, func(c *codec, counts *metrics.RateCounts) { c.rateCounts(counts, metrics.OfField) })
	})
	c.rightSplit(&t.Losses, &t.RightByOutcome)
}

func (c *codec) rightSplit(losses *map[string]int, byOutcome *map[string]metrics.Count) {
	if !c.format1 {
		c.counts(losses)
		codeMap(c, byOutcome, (*codec).string, (*codec).count)
	}
}

func (c *codec) sums(s *metrics.Sums) {
	if c.int(&s.N); s.N != 0 {
		c.ints(&s.K, &s.Cases, &s.KK, &s.KN, &s.NN)
	}
}

func (c *codec) rateSums(sums *metrics.RateSums, level metrics.Level) {
	if c.format1 {
		c.format1Sums(sums, level)
		return
	}
	for mask := c.slots(func(slot int) bool { return sums[slot].N != 0 }); mask != 0; mask &= mask - 1 {
		c.sums(&sums[bits.TrailingZeros(mask)])
	}
}

// headline is the start of totals, and all that a trend reads.
func (c *codec) headline(trials *int, sums *metrics.RateSums) {
	c.int(trials)
	c.rateSums(sums, metrics.OfResult)
}

// totals leaves out the tools, which have rows of their own.
func (c *codec) totals(t *metrics.Totals) {
	c.headline(&t.Trials, &t.RateSums)
	c.ints(&t.Cases, &t.PolicyOnly)
	c.counts(&t.Outcomes)
	c.counts(&t.Grades)
	c.counts(&t.Flags)
	c.cost(&t.Cost)
	c.cost(&t.EscalationCost)
	codeMap(c, &t.Passes, (*codec).count, (*codec).int)
	codeList(c, &t.Retries, func(c *codec, retry *metrics.RetryTotals) {
		c.sums(&retry.Healed)
		c.cost(&retry.Cost)
	})
	c.rightSplit(&t.Losses, &t.RightByOutcome)
}

func (c *codec) toolTotals(t *metrics.ToolTotals) {
	c.rateSums(&t.RateSums, metrics.OfTool)
	c.counts(&t.Recoveries)
	codeMap(c, &t.Fields, (*codec).string, func(c *codec, sums *metrics.RateSums) { c.rateSums(sums, metrics.OfField) })
}

// fieldSums reads one field out of toolTotals, or for "" the tool's own sums.
func (c *codec) fieldSums(field string, sums *metrics.RateSums) {
	if c.rateSums(sums, metrics.OfTool); field == "" {
		return
	}
	c.skipCounts()
	for range c.length(0) {
		name := c.text()
		*sums = metrics.RateSums{}
		if c.rateSums(sums, metrics.OfField); string(name) == field {
			return
		}
	}
	*sums = metrics.RateSums{}
}
