package store

import (
	"encoding/json"
	"fmt"
	"sync"

	"github.com/operator-profiler/operator-profiler/pkg/attribute"
)

const (
	// These bound a dictionary's caches. A thousand controllers have some thousands of labels.
	cacheSize, labelCacheSize = 2048, 6144
	// labelLease is how far ahead a label that recurs is marked as used, which spares a write for each minute.
	labelLease = 10 * minute
)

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
	labels     *labelCache
	// These are nil but for readers.
	catalog  *catalog
	unbroken *unbrokenRuns
	objects  map[int64]attribute.Object
}

// A labelCache holds the words of labels. A key is never given to another label, so the readers of a database share one.
type labelCache struct {
	mu    sync.Mutex
	words map[int64]*[4]string
}

// forget empties the cache, after a change to the tables behind it.
func (d *dictionary) forget() { *d = dictionary{session: d.session} }

// remember adds to a cache. At its limit, any other entry makes room.
func remember[K comparable, V any](cache *map[K]V, limit int, k K, v V) {
	if *cache == nil {
		*cache = map[K]V{}
	}
	if len(*cache) >= limit {
		for evicted := range *cache {
			delete(*cache, evicted)
			break
		}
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
	err = d.get(`INSERT INTO labels (sort, words, used) VALUES (?1, ?2, ?3)
		ON CONFLICT DO UPDATE SET used = max(used, excluded.used + ?4) RETURNING id, used`,
		l.sort, string(words), floor(at, minute), labelLease).into(&k.id, &k.used)
	if err == nil {
		remember(&d.labelKeys, labelCacheSize, l, k)
	}
	return k.id, err
}

var noWords [4]string

// labelWords returns those of the label with that key, or empty ones if retention has taken it. The caller must not change them.
func (d *dictionary) labelWords(id int64) (*[4]string, error) {
	if id == 0 {
		return &noWords, nil
	}
	if d.labels == nil {
		d.labels = &labelCache{}
	}
	d.labels.mu.Lock()
	words := d.labels.words[id]
	d.labels.mu.Unlock()
	if words != nil {
		return words, nil
	}
	return d.readLabel(id)
}

func (d *dictionary) readLabel(id int64) (*[4]string, error) {
	var column []byte
	if err := d.get(`SELECT words FROM labels WHERE id = ?`, id).into(&column); err != nil {
		return &noWords, optional(err)
	}
	var words [4]string
	if err := decode(column, &words); err != nil {
		return &noWords, err
	}
	d.labels.mu.Lock()
	defer d.labels.mu.Unlock()
	remember(&d.labels.words, labelCacheSize, id, &words)
	return &words, nil
}

// decode reads a JSON column.
func decode(body []byte, value any) error {
	if err := json.Unmarshal(body, value); err != nil {
		return fmt.Errorf("%w: %w", errDamaged, err)
	}
	return nil
}
