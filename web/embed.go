// Package web holds the dashboard: plain ES modules, served as they are written.
package web

import "embed"

// Files is the dashboard, with index.html at its root.
//
//go:embed index.html icon.svg css js
var Files embed.FS

// SignIn is the page that asks for the token.
//
//go:embed sign-in.html
var SignIn string
