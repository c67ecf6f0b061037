package anonymize

import (
	"encoding/json"
	"reflect"
	"slices"
)

func roleOf(field reflect.StructField) Role { return Role(field.Tag.Get("anon")) }

// isRecorded reports whether a field is part of its record's JSON form.
func isRecorded(field reflect.StructField) bool {
	return (field.IsExported() || field.Anonymous) && field.Tag.Get("json") != "-"
}

// rewrite passes each string in v through replace, with the role of the nearest field above it.
func rewrite(v reflect.Value, role Role, replace func(Role, string) string) {
	switch v.Kind() {
	case reflect.String:
		if s := replace(role, v.String()); s != v.String() {
			v.SetString(s)
		}
	case reflect.Pointer:
		rewrite(v.Elem(), role, replace)
	case reflect.Interface:
		if !v.IsNil() {
			v.Set(rewritten(v.Elem(), role, replace))
		}
	case reflect.Slice, reflect.Array:
		if v.Type().Elem().Kind() == reflect.Uint8 && role != Keep {
			v.SetZero()
		}
		for i := range v.Len() {
			rewrite(v.Index(i), role, replace)
		}
	case reflect.Map:
		if v.Len() > 0 {
			fresh := reflect.MakeMap(v.Type())
			for key, value := range v.Seq2() {
				fresh.SetMapIndex(rewritten(key, role, replace), rewritten(value, role, replace))
			}
			v.Set(fresh)
		}
	case reflect.Struct:
		for field, value := range v.Fields() {
			if isRecorded(field) {
				rewrite(value, roleOf(field), replace)
			}
		}
	default:
	}
}

// rewritten is rewrite for a value that cannot be changed in place.
func rewritten(v reflect.Value, role Role, replace func(Role, string) string) reflect.Value {
	copied := reflect.New(v.Type()).Elem()
	copied.Set(v)
	rewrite(copied, role, replace)
	return copied
}

// LearnRecord learns the names in the record that a pointer leads to.
func (a *Anonymizer) LearnRecord(record any) {
	// Sentences come second, since they are read with the help of the kinds.
	for _, sentences := range []bool{false, true} {
		rewrite(reflect.ValueOf(record), Name, func(role Role, s string) string {
			if (role == Text) == sentences {
				a.LearnAs(role, s)
			}
			return s
		})
	}
}

// Record replaces the names in the record that a pointer leads to, and in all that it shares with others.
func (a *Anonymizer) Record(record any) { rewrite(reflect.ValueOf(record), Name, a.Replace) }

// Value returns a copy of v without names. It has only what the JSON form of v has.
func Value[T any](a *Anonymizer, v T) (anonymized T, err error) {
	data, err := json.Marshal(v)
	if err == nil {
		err = json.Unmarshal(data, &anonymized)
	}
	a.LearnRecord(&anonymized)
	a.Record(&anonymized)
	return anonymized, err
}

// Undeclared lists the fields, in a type and in those that it holds, that have text and no valid role.
func Undeclared(t reflect.Type) (fields []string) {
	seen := map[reflect.Type]bool{}
	var hasText func(reflect.Type) bool
	hasText = func(t reflect.Type) bool {
		switch t.Kind() {
		case reflect.String, reflect.Interface, reflect.Uint8:
			return true
		case reflect.Pointer, reflect.Slice, reflect.Array:
			return hasText(t.Elem())
		case reflect.Map:
			return slices.Contains([]bool{hasText(t.Key()), hasText(t.Elem())}, true)
		case reflect.Struct:
			if seen[t] {
				break
			}
			seen[t] = true
			for field := range t.Fields() {
				if isRecorded(field) && hasText(field.Type) && !slices.Contains([]Role{Keep, Name, Text, Term, Field, Program, ID, Link}, roleOf(field)) {
					fields = append(fields, t.String()+"."+field.Name)
				}
			}
		default:
		}
		return false
	}
	hasText(t)
	return fields
}
