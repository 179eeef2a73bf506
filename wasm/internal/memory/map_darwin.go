package memory

import (
	"errors"
	"os"
)

func unnamedFile() (*os.File, error) {
	file, err := os.CreateTemp("", "cordon-snapshot")
	if err != nil {
		return nil, err
	}
	if err := os.Remove(file.Name()); err != nil {
		return nil, errors.Join(err, file.Close())
	}
	return file, nil
}

// seal does nothing, since macOS has no seals. The file has no name by which to change it.
func seal(*os.File) error { return nil }
