package store

import (
	"bufio"
	"context"
	"encoding/gob"
	"errors"
	"fmt"
	"io"
	"os"
	"slices"
)

// sortedInMemory is how many items a sorter holds at a time.
const sortedInMemory = 2500

// A sorter is an external merge sort: it writes sorted batches to a temporary file, and merges those.
// A short list never touches the disk.
type sorter[T any] struct {
	order[T]
	recording *Recording
	held      []*ranked[T]
	file      *os.File
	// ends holds the offset in the file after each batch.
	ends []int64
}

func (s *sorter[T]) add(ctx context.Context, item *T) error {
	if s.held = append(s.held, s.rank(item)); len(s.held) < sortedInMemory {
		return nil
	}
	if s.file == nil {
		if err := s.open(ctx); err != nil {
			return fmt.Errorf("a list of more than %d rows needs a temporary file: %w", sortedInMemory, err)
		}
	}
	return s.spill()
}

// open takes the turn of a copy, since the file takes its room in the data directory.
func (s *sorter[T]) open(ctx context.Context) (err error) {
	if err = s.recording.awaitCopyTurn(ctx); err != nil {
		return err
	}
	if s.file, err = s.recording.createScratch(); err != nil {
		s.recording.endCopyTurn()
	}
	return err
}

func (s *sorter[T]) close() {
	if s.file != nil {
		_ = errors.Join(s.file.Close(), os.Remove(s.file.Name())) // the next writer removes what is left
		s.recording.endCopyTurn()
	}
}

func (s *sorter[T]) spill() error {
	slices.SortFunc(s.held, s.compare)
	out := bufio.NewWriterSize(s.file, 8*pageSize)
	encoder := gob.NewEncoder(out)
	for _, r := range s.held {
		if err := encoder.Encode(&r.item); err != nil {
			return err
		}
	}
	clear(s.held)
	s.held = s.held[:0]
	if err := out.Flush(); err != nil {
		return err
	}
	end, err := s.file.Seek(0, io.SeekCurrent)
	s.ends = append(s.ends, end)
	return err
}

// A batchHead is the next item of a batch in the file.
type batchHead[T any] struct {
	*ranked[T]
	rest *gob.Decoder
}

// each visits all that was added, in order.
func (s *sorter[T]) each(visit func(*T) error) error {
	if s.file != nil {
		return s.merge(visit)
	}
	slices.SortFunc(s.held, s.compare)
	for _, r := range s.held {
		if err := visit(&r.item); err != nil {
			return err
		}
	}
	return nil
}

func (s *sorter[T]) merge(visit func(*T) error) error {
	var heads []batchHead[T] // the next to visit is last
	advance := func(batch *gob.Decoder) error {
		var item T
		if err := batch.Decode(&item); errors.Is(err, io.EOF) {
			return nil
		} else if err != nil {
			return err
		}
		head := batchHead[T]{s.rank(&item), batch}
		i, _ := slices.BinarySearchFunc(heads, head, func(a, b batchHead[T]) int { return s.compare(b.ranked, a.ranked) })
		heads = slices.Insert(heads, i, head)
		return nil
	}
	err, start := s.spill(), int64(0)
	for _, end := range s.ends {
		if err == nil {
			err = advance(gob.NewDecoder(io.NewSectionReader(s.file, start, end-start)))
		}
		start = end
	}
	for err == nil && len(heads) > 0 {
		head := heads[len(heads)-1]
		heads = heads[:len(heads)-1]
		if err = visit(&head.item); err == nil {
			err = advance(head.rest)
		}
	}
	return err
}
