package logs

import (
	"iter"

	"toolmend/internal/production/capture"
)

// Judging takes twice as long as reading, so an import judges batches of
// records on other goroutines while it reads on. These bound what is in flight.
const (
	batchRecords = 16
	maxBatches   = 4
	maxBatchSize = 1 << 20
)

// judgedRecord is a record whose Turns are judged.
type judgedRecord struct {
	Record
	// duplicates and unchecked count the turns that were taken out of Turns.
	duplicates, unchecked int
}

// recordBatch is complete once done is closed.
type recordBatch struct {
	records []judgedRecord
	size    int
	done    chan struct{}
}

// judged yields the records in their order, up to the first error.
func (m *Importer) judged(records iter.Seq2[Record, error]) iter.Seq2[judgedRecord, error] {
	return func(yield func(judgedRecord, error) bool) {
		var running []*recordBatch
		next := new(recordBatch)
		// advance starts the next batch, and yields the oldest ones until no more than keep are running.
		advance := func(keep int) bool {
			next.done = make(chan struct{})
			go m.judge(next)
			for running, next = append(running, next), new(recordBatch); len(running) > keep; running = running[1:] {
				<-running[0].done
				for _, record := range running[0].records {
					if !yield(record, nil) {
						return false
					}
				}
				running[0] = nil
			}
			return true
		}
		for record, err := range records {
			if err != nil {
				if advance(0) {
					yield(judgedRecord{}, err)
				}
				return
			}
			next.add(record, &m.seen)
			if next.size > maxBatchSize && !advance(0) || len(next.records) == batchRecords && !advance(maxBatches) {
				return
			}
		}
		advance(0)
	}
}

// add leaves out the turns that have been seen, which some logs repeat on every line.
func (b *recordBatch) add(record Record, seen *recentKeys) {
	var fresh []capture.Turn
	for _, turn := range record.Turns {
		if seen.add(turn.Key) {
			fresh, b.size = append(fresh, turn), b.size+turn.Size
		}
	}
	duplicates := len(record.Turns) - len(fresh)
	record.Turns = fresh
	b.records = append(b.records, judgedRecord{Record: record, duplicates: duplicates})
}

func (m *Importer) judge(batch *recordBatch) {
	defer close(batch.done)
	for i := range batch.records {
		record := &batch.records[i]
		checked := record.Turns[:0]
		for _, turn := range record.Turns {
			if turn.Judge(m.options.Tools, m.options.Zone) {
				checked = append(checked, turn)
			}
		}
		record.Turns, record.unchecked = checked, len(record.Turns)-len(checked)
	}
}
