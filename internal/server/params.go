package server

import (
	"cmp"
	"net/http"
	"net/url"
	"strconv"
	"strings"
	"time"

	"github.com/gorilla/mux"

	"github.com/operator-profiler/operator-profiler/internal/model"
)

// maxLimit bounds the items of a page, and the points of a series.
const maxLimit = 1000

// params reads a request's query, and keeps the first fault in it. An empty parameter is an absent one.
type params struct {
	url.Values
	err error
}

func paramsOf(req *http.Request) *params {
	values, err := url.ParseQuery(req.URL.RawQuery)
	if err != nil {
		err = badRequest("the query is malformed: %v", err)
	}
	return &params{values, err}
}

func (p *params) refuse(name, want string) {
	if p.err == nil {
		p.err = badRequest("%s must be %s, not %.100q", name, want, p.Get(name))
	}
}

func (p *params) time(name string) time.Time {
	if p.Get(name) == "" {
		return time.Time{}
	}
	// The plus of an offset becomes a space unless it is escaped.
	t, err := time.Parse(time.RFC3339, strings.ToUpper(strings.ReplaceAll(p.Get(name), " ", "+")))
	if err != nil {
		p.refuse(name, "an RFC 3339 time such as 2026-01-02T15:04:05Z")
	}
	return t
}

func (p *params) count(name string) int {
	if p.Get(name) == "" {
		return 0
	}
	n, err := strconv.Atoi(p.Get(name))
	if err != nil || n < 1 || n > maxLimit {
		p.refuse(name, "a whole number from 1 to "+strconv.Itoa(maxLimit))
	}
	return n
}

// either reports whether the parameter is the second of its two values.
func (p *params) either(name, usual, other string) bool {
	value := strings.ToLower(p.Get(name))
	if value != "" && value != usual && value != other {
		p.refuse(name, usual+" or "+other)
	}
	return value == other
}

func (p *params) flag(name string) bool {
	// A bare "?anonymize" must not give the real names.
	if p.Get(name) == "" {
		return p.Has(name)
	}
	on, err := strconv.ParseBool(p.Get(name))
	if err != nil {
		p.refuse(name, "true or false")
	}
	return on
}

func (p *params) timeRange() model.Range {
	r := model.Range{From: p.time("from"), To: p.time("to")}
	if !r.To.IsZero() && r.From.After(r.To) {
		p.refuse("to", "no earlier than from")
	}
	return r
}

func (p *params) query() model.Query {
	return model.Query{
		Range: p.timeRange(), Limit: p.count("limit"), Cursor: p.Get("cursor"),
		Clip: p.flag("clip"), Group: p.Get("group"), Kind: p.Get("kind"), Namespace: p.Get("namespace"), Name: p.Get("name"), UID: p.Get("uid"), Search: p.Get("q"),
		Type: cmp.Or(p.Get("type"), p.Get("profile")),
		Sort: p.Get("sort"), Ascending: p.either("order", "desc", "asc"),
	}
}

// pathValue returns a part of the route, such as its ID.
func pathValue(req *http.Request, name string) string {
	value, _ := url.PathUnescape(mux.Vars(req)[name]) // net/http has checked the path
	return value
}
