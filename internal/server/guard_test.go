package server

import (
	"encoding/base64"
	"io"
	"net/http"
	"net/http/httptest"
	"strings"
	"testing"
)

func TestAForeignHostIsRefused(t *testing.T) {
	r := recorded(t).Recording()
	local, open := New(Options{Recording: r}), New(Options{Recording: r, AllowRemote: true})
	for host, status := range map[string]int{
		"localhost:8080": 200, "LOCALHOST": 200, "127.0.0.1": 200, "127.0.0.2:1": 200, "[::1]:7070": 200,
		"example.com": 403, "localhost.example.com:7070": 403, "127.0.0.1.example.com": 403, "192.0.2.1:7070": 403, "": 403,
	} {
		for _, request := range []string{"GET /", "GET /api/v1/status", "GET /api/v1/recording"} {
			wantAnswer(t, host, ask(local, request, "", "Host", host), status, "")
		}
		wantAnswer(t, host+", allowed", ask(open, "GET /", "", "Host", host), http.StatusOK, "")
	}
}

func TestACrossSitePostIsRefused(t *testing.T) {
	h := serving(t)
	// 409 is the answer of a saved recording, and so means that the request got through.
	for header, status := range map[[2]string]int{
		{"Origin", "http://example.com"}: 403, {"Origin", "http://127.0.0.1:9999"}: 403, {"Origin", "null"}: 403,
		{"Sec-Fetch-Site", "cross-site"}: 403, {"Sec-Fetch-Site", "same-site"}: 403,
		{"Origin", "http://127.0.0.1:7070"}: 409, {"Sec-Fetch-Site", "same-origin"}: 409, {"User-Agent", "curl"}: 409,
	} {
		wantAnswer(t, header[1], ask(h, "POST /api/v1/captures", `{"profile": "heap"}`, header[:]...), status, "")
	}
}

func TestToken(t *testing.T) {
	h := New(Options{Recording: recorded(t).Recording(), Token: "s3+cret\n"})
	signIn := ask(h, "GET /?token=s3+cret", "", "Host", "profiler.example.com")
	cookie := signIn.Header().Get("Set-Cookie")
	if signIn.Code != http.StatusSeeOther || !strings.Contains(cookie, "HttpOnly") || strings.Contains(cookie, "cret") {
		t.Fatalf("signing in gave %d and the cookie %q", signIn.Code, cookie)
	}
	cookie, _, _ = strings.Cut(cookie, ";")
	basic := func(password string) string {
		return "Basic " + base64.StdEncoding.EncodeToString([]byte("anyone:"+password))
	}
	for header, status := range map[[2]string]int{
		{"Authorization", "Bearer s3+cret"}: 200, {"Authorization", basic("s3+cret")}: 200, {"Cookie", cookie}: 200,
		{"Authorization", "Bearer s3"}: 401, {"Authorization", "Bearer "}: 401, {"Authorization", basic("")}: 401,
		{"Cookie", cookie + "0"}: 401, {"User-Agent", "curl"}: 401,
	} {
		wantAnswer(t, header[1], ask(h, "GET /api/v1/status", "", header[0], header[1], "Host", "profiler.example.com"), status, "")
	}
}

func TestCheckListen(t *testing.T) {
	for addr, want := range map[string]string{
		"127.0.0.1:7070": "", "localhost:0": "", "[::1]:7070": "",
		":7070": "--token", "0.0.0.0:7070": "--token", "[::]:7070": "--token", "example.com:80": "--token",
		"7070": "host and port", "localhost:70000": "host and port", "": "host and port",
	} {
		if err := CheckListen(addr, "", false); (err == nil) != (want == "") || err != nil && !strings.Contains(err.Error(), want) {
			t.Errorf("%q: got %v, want %q", addr, err, want)
		}
		if want == "--token" && (CheckListen(addr, "t", false) != nil || CheckListen(addr, "", true) != nil) {
			t.Errorf("%q is refused with a token, or when allowed", addr)
		}
	}
}

func TestTheMetricsPortServesNoAPI(t *testing.T) {
	h := Metrics(http.HandlerFunc(func(w http.ResponseWriter, _ *http.Request) { _, _ = io.WriteString(w, "up 1") }))
	wantAnswer(t, "metrics", ask(h, "GET /metrics", "", "Host", "192.0.2.1:7071"), http.StatusOK, "up 1")
	wantAnswer(t, "healthz", ask(h, "GET /healthz", ""), http.StatusOK, "ok")
	for _, path := range []string{"/", "/api/v1/status", "/api/v1/recording", "/pprof/x/top", "/debug/pprof/"} {
		wantAnswer(t, path, ask(h, "GET "+path, ""), http.StatusNotFound, "")
	}
}

func TestSignInPage(t *testing.T) {
	h := New(Options{Recording: recorded(t).Recording(), Token: "s3+cret"})
	post := func(body string) *httptest.ResponseRecorder {
		return ask(h, "POST /", body, "Content-Type", "application/x-www-form-urlencoded")
	}
	page := ask(h, "GET /", "")
	if challenge := page.Header().Get("WWW-Authenticate"); page.Code != http.StatusUnauthorized || strings.Contains(challenge, "Basic") ||
		!strings.Contains(page.Body.String(), `role="alert" hidden`) {
		t.Errorf("got %d with the challenge %q, want the form alone:\n%s", page.Code, challenge, page.Body)
	}
	for _, wrong := range []*httptest.ResponseRecorder{post("token=guess"), ask(h, "GET /?token=guess", "")} {
		if wrong.Code != http.StatusUnauthorized || !strings.Contains(wrong.Body.String(), `role="alert">That token is wrong`) {
			t.Errorf("a wrong token gave %d:\n%s", wrong.Code, wrong.Body)
		}
	}
	if right := post("token=s3%2Bcret+"); right.Code != http.StatusSeeOther || right.Header().Get("Set-Cookie") == "" {
		t.Errorf("the right token gave %d and no cookie", right.Code)
	}
	if challenge := ask(h, "GET /api/v1/status", "").Header().Get("WWW-Authenticate"); !strings.HasPrefix(challenge, "Basic") {
		t.Errorf("a script is challenged with %q, want Basic", challenge)
	}
}
