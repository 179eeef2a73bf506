//go:build !linux

package roots

import "os"

func ofKernel(*os.File) (bool, error) { return false, nil }
