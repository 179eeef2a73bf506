package main

import (
	"testing"

	"github.com/cordon/cordon/internal/cordontest"
)

func TestMain(m *testing.M) { cordontest.Main(m) }
