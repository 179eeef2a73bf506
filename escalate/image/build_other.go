//go:build !linux

package image

import (
	"context"
	"errors"
)

func seal(context.Context, string, string, []string) (string, error) {
	return "", errors.ErrUnsupported
}

func flush(string) {}

func (s *Store) installPackages(context.Context, recipe, string, *reporter) ([]string, error) {
	return nil, errors.ErrUnsupported
}

func installLists(context.Context, recipe, string, []string, *reporter) ([]string, error) {
	return nil, errors.ErrUnsupported
}
