//go:build linux && !amd64

package image

var legacyOwnerCalls []uint32
