package ground

import (
	"encoding/json"
	"math/big"
	"slices"

	"toolmend/internal/loop/ground/english"
)

// rational is nil for anything but a number of ordinary size.
func rational(value any) *big.Rat {
	if number, ok := value.(json.Number); ok {
		return english.ParseNumber(string(number))
	}
	return nil
}

func decimal(r *big.Rat) json.Number {
	if r.IsInt() {
		return json.Number(r.Num().String())
	}
	digits, exact := r.FloatPrec()
	if !exact {
		digits = 4
	}
	return json.Number(r.FloatString(digits))
}

// near allows for the rounding of a value that was converted.
func near(a, b *big.Rat) bool {
	gap := new(big.Rat).Sub(a, b)
	return gap.Abs(gap).Mul(gap, big.NewRat(100, 1)).Cmp(new(big.Rat).Abs(b)) <= 0
}

// equal is false if either number is nil. Both are in lowest terms, so it needs none of the products that Rat.Cmp allocates.
func equal(a, b *big.Rat) bool {
	return a != nil && b != nil && a.Num().Cmp(b.Num()) == 0 && a.Denom().Cmp(b.Denom()) == 0
}

var one = big.NewRat(1, 1)

func isNextTo(a, b *big.Rat) bool {
	return a != nil && b != nil && new(big.Rat).Abs(new(big.Rat).Sub(a, b)).Cmp(one) == 0
}

// factors lead from one unit to another, where the units are not known.
var factors = []int64{1, 7, 12, 24, 60, 100, 365, 1000, 3600, 1e6, 1e9}

// equalInSomeUnit reports whether value is a number that was said, perhaps in another unit.
func equalInSomeUnit(value, said *big.Rat) bool {
	if value == nil || value.Sign() == 0 || said.Sign() == 0 {
		return equal(value, said)
	}
	ratio := new(big.Rat).Quo(value, said)
	if !ratio.Abs(ratio).IsInt() {
		ratio.Inv(ratio)
	}
	return ratio.IsInt() && ratio.Num().IsInt64() && slices.Contains(factors, ratio.Num().Int64())
}

// isCombination reports whether value is the sum, the difference or the product of what was said.
func isCombination(value *big.Rat, stated, loose []Reading) bool {
	if value == nil || len(stated) > maxReadings || len(loose) > maxReadings {
		return value != nil
	}
	sum := new(big.Rat)
	for _, reading := range stated {
		amount := rational(reading.Value)
		if amount == nil {
			continue
		}
		sum.Add(sum, amount)
		for _, other := range slices.Concat(stated, loose) {
			by := rational(other.Value)
			if by != nil && other != reading && (equal(value, new(big.Rat).Mul(amount, by)) || equal(value, new(big.Rat).Sub(amount, by))) {
				return true
			}
		}
	}
	return len(stated) > 1 && value.Cmp(sum) == 0
}
