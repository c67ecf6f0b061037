package store

import (
	"errors"

	"github.com/operator-profiler/operator-profiler/pkg/attribute"
)

// One object can be seen in several ways: by its UID alone, under the resource type
// of its Terraform workspace, or in full. Rows that share a UID take the fullest name.

// provisional reports whether a later record can still change the object's kind.
func provisional(o attribute.Object) bool { return o.Name == "" || o.UID != "" && o.Group == "" }

// The statements that find an object's row, in the order in which they are tried.
// Each takes a group, kind, namespace, name, UID and minute, and returns a key.
const (
	sameRow = `UPDATE objects INDEXED BY objects_by_name SET used = max(used, ?6), kind = iif(?2 < kind COLLATE BINARY, ?2, kind)
		WHERE api_group = ?1 AND kind = ?2 AND namespace = ?3 AND name = ?4 AND uid = ?5 RETURNING id, used`
	fullerRow = `UPDATE objects SET used = max(used, ?6) WHERE id = (SELECT id FROM objects
		WHERE uid = ?5 AND name != '' AND (?4 = '' OR ?1 = '' AND api_group != '')) RETURNING id, used`
	renamedRows = `UPDATE objects SET used = max(used, ?6), name = ?4, namespace = ?3,
			api_group = iif(?2 = '', api_group, ?1), kind = iif(?2 = '', kind, ?2)
		WHERE uid = ?5 AND ?4 != '' AND (+name = '' OR api_group = '' AND ?1 != '') RETURNING id, used`
	newRow = `INSERT INTO objects (api_group, kind, namespace, name, uid, used) VALUES (?, ?, ?, ?, ?, ?) RETURNING id, used`
)

func (d *dictionary) objectKey(statement string, o attribute.Object, at int64) (k key, err error) {
	err = d.get(statement, o.Group, o.Kind, o.Namespace, o.Name, o.UID, floor(at, minute)).into(&k.id, &k.used)
	if err == nil && statement == renamedRows {
		d.objects = nil
	}
	return k, err
}

// objectID returns the key of o, and keeps its row for as long as records of that time.
func (d *dictionary) objectID(o attribute.Object, at int64) (_ int64, err error) {
	k, ok := d.objectKeys[o]
	if ok && at < k.used+minute {
		return k.id, nil
	}
	statements := []string{sameRow, fullerRow, renamedRows, newRow}
	if o.UID == "" {
		statements = []string{sameRow, newRow}
	}
	for _, statement := range statements {
		if k, err = d.objectKey(statement, o, at); !errors.Is(err, ErrNotFound) {
			break
		}
	}
	if err == nil {
		remember(&d.objectKeys, cacheSize, o, k)
	}
	return k.id, err
}

// putName names what was known by its UID alone, in every record at once.
func (db *database) putName(o attribute.Object) error {
	if o.UID == "" {
		return nil
	}
	db.written += rowOverhead
	_, err := db.objectKey(renamedRows, o, -forever)
	return optional(err)
}

// object returns the object with that key, or an empty one if retention has taken it.
func (d *dictionary) object(id int64) (attribute.Object, error) {
	if o, ok := d.objects[id]; ok {
		return o, nil
	}
	var o attribute.Object
	err := d.get(`SELECT api_group, kind, namespace, name, uid FROM objects WHERE id = ?`, id).
		into(&o.Group, &o.Kind, &o.Namespace, &o.Name, &o.UID)
	if err == nil {
		remember(&d.objects, cacheSize, id, o)
	}
	return o, optional(err)
}
