//go:build !linux || !(amd64 || arm64)

package guestbin

var (
	compressed []byte
	digest     string
)
