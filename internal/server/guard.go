package server

import (
	"crypto/sha256"
	"crypto/subtle"
	"encoding/hex"
	"fmt"
	"net"
	"net/http"
	"net/url"
	"strconv"
	"strings"
)

// pprof's pages replace this policy with their own, which allows their scripts by nonce.
const contentSecurityPolicy = "default-src 'self'; object-src 'none'; base-uri 'none'; form-action 'self'; frame-ancestors 'self'"

// CheckListen refuses an address that others can reach, unless there is a token or the user allows it.
func CheckListen(addr, token string, allowRemote bool) error {
	host, port, err := net.SplitHostPort(addr)
	if err == nil {
		_, err = strconv.ParseUint(port, 10, 16)
	}
	switch {
	case err != nil:
		return fmt.Errorf("--listen %q is not a host and port such as 127.0.0.1:7070", addr)
	case !isLoopback(host) && token == "" && !allowRemote:
		return fmt.Errorf("--listen %s is open to the network: add --token, or --allow-remote to let anyone in", addr)
	}
	return nil
}

func isLoopback(host string) bool {
	return strings.EqualFold(strings.TrimSuffix(host, "."), "localhost") || net.ParseIP(host).IsLoopback()
}

// guard keeps out other web sites and, if there is a token, everyone without it.
func guard(next http.Handler, token string, allowRemote bool) handler {
	// A token from a Secret often ends in a newline, which no header can carry.
	if trimmed := strings.TrimSpace(token); trimmed != "" {
		token = trimmed
	}
	sameOrigin := http.NewCrossOriginProtection()
	return func(w http.ResponseWriter, req *http.Request) error {
		h := w.Header()
		h.Set("Content-Security-Policy", contentSecurityPolicy)
		h.Set("X-Content-Type-Options", "nosniff")
		h.Set("X-Frame-Options", "SAMEORIGIN")
		h.Set("Cross-Origin-Resource-Policy", "same-origin")
		h.Set("Referrer-Policy", "same-origin")
		h.Set("Cache-Control", "no-store")

		// A site can point its own name at 127.0.0.1, but cannot change the Host that the browser sends.
		if host := (&url.URL{Host: req.Host}).Hostname(); token == "" && !allowRemote && !isLoopback(host) {
			return refuse(http.StatusForbidden, "the host %.100q is not loopback: use localhost, or start the profiler with --token or --allow-remote", host)
		}
		if sameOrigin.Check(req) != nil {
			return refuse(http.StatusForbidden, "a request from another site cannot change anything")
		}
		if token != "" {
			if signIn(w, req, token) {
				return nil
			}
			if !authorized(req, token) {
				return askForToken(w, req)
			}
		}
		next.ServeHTTP(w, req)
		return nil
	}
}

func matches(given, secret string) bool {
	a, b := sha256.Sum256([]byte(given)), sha256.Sum256([]byte(secret))
	return subtle.ConstantTimeCompare(a[:], b[:]) == 1
}

// sessionCookie stands for the token in a browser. Cookies ignore ports, so its
// name differs by token, and two dashboards on one host do not sign each other out.
func sessionCookie(token string) *http.Cookie {
	sum := sha256.Sum256([]byte("operator-profiler session " + token))
	digits := hex.EncodeToString(sum[:])
	return &http.Cookie{Name: "profiler-" + digits[:8], Value: digits[8:], HttpOnly: true, SameSite: http.SameSiteLaxMode}
}

func authorized(req *http.Request, token string) bool {
	scheme, bearer, _ := strings.Cut(req.Header.Get("Authorization"), " ")
	_, password, _ := req.BasicAuth()
	if strings.EqualFold(scheme, "Bearer") && matches(bearer, token) || matches(password, token) {
		return true
	}
	want := sessionCookie(token)
	cookie, err := req.Cookie(want.Name)
	return err == nil && matches(cookie.Value, want.Value)
}
