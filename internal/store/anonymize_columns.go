package store

import (
	"encoding/json"
	"fmt"
	"slices"

	"github.com/operator-profiler/operator-profiler/internal/anonymize"
	"github.com/operator-profiler/operator-profiler/internal/model"
)

// columnContents says what each column of text or bytes holds. In an anonymized
// copy, text that is not listed here is replaced whole, and bytes are left out.
var columnContents = map[string]content{
	"labels.sort": kept, "labels.words": labelWords{},

	"objects.api_group": kept, "objects.kind": plain(anonymize.Term), "objects.uid": plain(anonymize.Text),
	"objects.namespace": plain(anonymize.Name), "objects.name": plain(anonymize.Name),

	"usage.data": packed, "metrics.data": packed, "processes.data": packed, "caches.data": packed,
	"queues.data": packed, "queues.work": packed,
	"minutes.usage": packed, "minutes.objects": packed, "minutes.tasks": packed,

	"reconciles.id": kept, "reconciles.reconcile_id": plain(anonymize.Text), "reconciles.controller": plain(anonymize.Term),
	"reconciles.result": kept, "reconciles.effect": kept, "reconciles.evidence": kept, "reconciles.error_class": kept,
	"reconciles.tasks": packed, "reconciles.processes": packed,

	"signals.id": kept, "signals.body": document[model.Signal]{},
	"loop_causes.id": kept, "loop_causes.body": document[model.LoopCause]{},
	"findings.id": plain(anonymize.ID), "findings.body": document[model.Finding]{},

	"captures.id": kept, "captures.state": kept, "captures.profile": kept, "captures.cause": kept, "captures.baseline": kept,
	"captures.body": document[model.Capture]{},
	"profiles.id":   kept, "profiles.data": pprofData{},

	"incidents.id": kept, "incidents.reason": kept,
	"incidents.body": document[model.Incident]{}, "incidents.detail": document[incidentDetail]{},

	"statuses.pod": plain(anonymize.Name), "statuses.body": document[model.Status]{},
}

// labelRoles gives the role of the words of each sort of label. Those of a sort that is not listed are names.
var labelRoles = map[string]anonymize.Role{
	labelKind: anonymize.Term, labelName: anonymize.Name, labelProgram: anonymize.Program,
	labelState: anonymize.Keep, labelTask: anonymize.Text, labelText: anonymize.Text,
}

// A content is the way in which a column can hold names. Both methods take one value of row r.
type content interface {
	learn(a *anonymize.Anonymizer, r row, value any) error
	replace(a *anonymize.Anonymizer, r row, value any) (any, error)
}

// plain is a value that has one role. The zero one is for a column that is not listed.
type plain anonymize.Role

const (
	kept = plain(anonymize.Keep)
	// A packed column has its strings in the labels and objects tables.
	packed = kept
)

func (p plain) learn(a *anonymize.Anonymizer, _ row, value any) error {
	if text, ok := value.(string); ok {
		a.LearnAs(anonymize.Role(p), text)
	}
	return nil
}

func (p plain) replace(a *anonymize.Anonymizer, _ row, value any) (any, error) {
	switch v := value.(type) {
	case string:
		return a.Replace(anonymize.Role(p), v), nil
	case []byte:
		if p != kept {
			return []byte{}, nil
		}
	}
	return value, nil
}

// A document is a T as JSON. What T has no field for is dropped.
type document[T any] struct{}

func (document[T]) learn(a *anonymize.Anonymizer, _ row, value any) error {
	var record T
	err := decode(fmt.Appendf(nil, "%s", value), &record)
	a.LearnRecord(&record)
	return err
}

func (document[T]) replace(a *anonymize.Anonymizer, _ row, value any) (any, error) {
	var record T
	if err := decode(fmt.Appendf(nil, "%s", value), &record); err != nil {
		return nil, err
	}
	a.Record(&record)
	body, err := json.Marshal(record)
	return string(body), err
}

type pprofData struct{}

func (pprofData) learn(*anonymize.Anonymizer, row, any) error { return nil }

func (pprofData) replace(_ *anonymize.Anonymizer, _ row, value any) (any, error) {
	data, _ := value.([]byte)
	return anonymize.Profile(data), nil
}

type labelWords struct{}

func (labelWords) each(r row, value any, visit func(anonymize.Role, *string)) (words []string, err error) {
	sort, _ := r.values[slices.Index(r.columns, "sort")].(string)
	err = decode(fmt.Appendf(nil, "%s", value), &words)
	for i := range words {
		role := labelRoles[sort]
		// A label of this sort is a controller alone, or else it starts with an API group.
		if sort == labelKind && i == 0 && slices.ContainsFunc(words[1:], func(word string) bool { return word != "" }) {
			role = anonymize.Keep
		}
		visit(role, &words[i])
	}
	return words, err
}

func (l labelWords) learn(a *anonymize.Anonymizer, r row, value any) error {
	_, err := l.each(r, value, func(role anonymize.Role, word *string) { a.LearnAs(role, *word) })
	return err
}

func (l labelWords) replace(a *anonymize.Anonymizer, r row, value any) (any, error) {
	words, err := l.each(r, value, func(role anonymize.Role, word *string) { *word = a.Replace(role, *word) })
	if err != nil {
		return nil, err
	}
	column, err := json.Marshal(words)
	return string(column), err
}
