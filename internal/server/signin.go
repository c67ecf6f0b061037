package server

import (
	"io"
	"net/http"
	"strings"

	"github.com/operator-profiler/operator-profiler/web"
)

// The sign-in page holds its own style, since every other file needs the token.
const signInPolicy = "default-src 'none'; style-src 'unsafe-inline'; img-src data:; base-uri 'none'; form-action 'self'; frame-ancestors 'self'"

// signIn swaps a token from the sign-in form or the dashboard's address for a cookie, and reports whether it did.
func signIn(w http.ResponseWriter, req *http.Request, token string) bool {
	if req.URL.Path != "/" {
		return false
	}
	req.Body = http.MaxBytesReader(w, req.Body, 64<<10)
	// A plus in an address arrives as a space.
	given := req.FormValue("token")
	if !matches(strings.TrimSpace(given), token) && !matches(strings.ReplaceAll(given, " ", "+"), token) {
		return false
	}
	http.SetCookie(w, sessionCookie(token))
	w.Header().Set("Location", "./")
	w.WriteHeader(http.StatusSeeOther)
	return true
}

// askForToken answers a request that lacks the token: with a form at the dashboard's address, and elsewhere with an error.
func askForToken(w http.ResponseWriter, req *http.Request) error {
	// Some clients send a password only once challenged for it, but a browser would cover the page with a dialog.
	challenge := `Basic realm="operator-profiler", charset="UTF-8"`
	if req.URL.Path == "/" || req.Referer() != "" {
		challenge = `Bearer realm="operator-profiler"`
	}
	w.Header().Set("WWW-Authenticate", challenge)
	if req.URL.Path != "/" {
		return refuse(http.StatusUnauthorized, "the token is missing or wrong: send it as a bearer token or as the password, or sign in at /")
	}
	page := web.SignIn
	if req.Form.Has("token") {
		page = strings.Replace(page, `role="alert" hidden`, `role="alert"`, 1)
	}
	w.Header().Set("Content-Security-Policy", signInPolicy)
	w.Header().Set("Content-Type", "text/html; charset=utf-8")
	w.WriteHeader(http.StatusUnauthorized)
	_, _ = io.WriteString(w, page) // a client that has gone needs no page
	return nil
}
