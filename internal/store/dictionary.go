package store

import (
	"encoding/json"
	"fmt"

	"github.com/operator-profiler/operator-profiler/pkg/attribute"
)

// cacheSize bounds each of a dictionary's maps.
const cacheSize = 2048

// A label is a few strings under one key. The empty one has key 0, and no row.
type label struct {
	sort  string
	words [4]string
}

// A key is a row's ID, with the last minute that the row is known to be kept for.
type key struct{ id, used int64 }

// A dictionary turns labels and objects into keys and back, through a cache.
type dictionary struct {
	*session
	labelKeys  map[label]key
	objectKeys map[attribute.Object]key
	labels     map[int64]label
	objects    map[int64]attribute.Object
}

// forget empties the cache, after a change to the tables behind it.
func (d *dictionary) forget() { *d = dictionary{session: d.session} }

func remember[K comparable, V any](cache *map[K]V, k K, v V) {
	if *cache == nil || len(*cache) >= cacheSize {
		*cache = map[K]V{}
	}
	(*cache)[k] = v
}

// labelID returns the key of l, and keeps its row for as long as records of that time.
func (d *dictionary) labelID(l label, at int64) (int64, error) {
	if l.words == [4]string{} {
		return 0, nil
	}
	k, ok := d.labelKeys[l]
	if ok && at < k.used+minute {
		return k.id, nil
	}
	words, err := json.Marshal(l.words)
	if err != nil {
		return 0, err
	}
	err = d.get(`INSERT INTO labels (sort, words, used) VALUES (?, ?, ?)
		ON CONFLICT DO UPDATE SET used = max(used, excluded.used) RETURNING id, used`,
		l.sort, string(words), floor(at, minute)).into(&k.id, &k.used)
	if err == nil {
		remember(&d.labelKeys, l, k)
	}
	return k.id, err
}

// label returns the label with that key, or an empty one if retention has taken it.
func (d *dictionary) label(id int64) (label, error) {
	if l, ok := d.labels[id]; ok || id == 0 {
		return l, nil
	}
	var l label // escapes, so it is declared only after a miss
	var words []byte
	if err := d.get(`SELECT sort, words FROM labels WHERE id = ?`, id).into(&l.sort, &words); err != nil {
		return l, optional(err)
	}
	if err := decode(words, &l.words); err != nil {
		return l, err
	}
	remember(&d.labels, id, l)
	return l, nil
}

// decode reads a JSON column.
func decode(body []byte, value any) error {
	if err := json.Unmarshal(body, value); err != nil {
		return fmt.Errorf("%w: %w", errDamaged, err)
	}
	return nil
}
