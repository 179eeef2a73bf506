package guestbin

import _ "embed"

//go:embed bin/amd64.zst
var compressed []byte

//go:embed bin/amd64.sha256
var digest string
