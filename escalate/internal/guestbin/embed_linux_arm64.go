package guestbin

import _ "embed"

//go:embed bin/arm64.zst
var compressed []byte

//go:embed bin/arm64.sha256
var digest string
