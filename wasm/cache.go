package wasm

import (
	"bytes"
	"crypto/sha256"
	"embed"
	"encoding/json"
	"fmt"
	"io/fs"
	"sync"

	"github.com/cordon/cordon/runtime"
	"github.com/cordon/cordon/wasm/internal/codecache"
	"github.com/cordon/cordon/wasm/internal/guard"
)

// recipe is the source of all that decides what the cache holds for a module. The patterns leave out the tests.
//
//go:embed cache.go module.go signature.go unit.go internal/codecache/*[^t].go internal/guard/*[^t].go internal/wasmbin/*[^t].go
var recipe embed.FS

// recipeDigest is part of every key, so that no release runs what another rewrote, or misreads what another stored.
var recipeDigest = sync.OnceValue(func() []byte {
	sum := sha256.New()
	_ = fs.WalkDir(recipe, ".", func(name string, _ fs.DirEntry, _ error) error {
		source, _ := recipe.ReadFile(name) // Only a folder fails.
		_, err := sum.Write(source)
		return err
	})
	return sum.Sum(nil)
})

func cacheKey(source *runtime.Module, options guard.Options) string {
	return fmt.Sprintf("%x %v %s", recipeDigest(), options, source.Digest)
}

// obtain loads a module from the cache, or else rewrites it, compiles it and stores it there.
// The cache's notes are a line of JSON, and then the data.
func obtain(engine *codecache.Engine, source *runtime.Module, options guard.Options) (u *unit, err error) {
	defer recoverCompiler(&err)
	key := cacheKey(source, options)
	if compiled, notes, ok := engine.Load(key); ok {
		described, data, _ := bytes.Cut(notes, []byte("\n"))
		u = &unit{name: source.Name, data: data, compiled: compiled}
		return u, json.Unmarshal(described, u)
	}
	u, module, err := loadUnit(source, options)
	if err != nil {
		return nil, err
	}
	described, err := json.Marshal(u)
	if err != nil {
		return nil, err
	}
	u.name = source.Name
	if u.compiled, err = engine.Compile(key, module, append(append(described, '\n'), u.data...)); err != nil {
		return nil, malformed(err)
	}
	return u, nil
}
