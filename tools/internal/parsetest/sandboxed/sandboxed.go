// Package sandboxed runs the embedded parsers in the Wasm tier, for tests.
package sandboxed

import (
	"context"
	"encoding/json"
	"errors"
	"maps"
	"os"
	"path/filepath"
	"sync"

	"github.com/cordon/cordon/guest/sdk"
	"github.com/cordon/cordon/guest/sdk/sdktest"
	"github.com/cordon/cordon/guest/wire"
	"github.com/cordon/cordon/runtime"
	"github.com/cordon/cordon/tools/internal/parsetest"
	"github.com/cordon/cordon/wasm"
)

// Tier lasts as long as the test's process. It shares the user's compile cache, since compiling
// PDFium takes longer than all the tests.
var Tier = sync.OnceValue(func() *wasm.Sandbox {
	var options wasm.Options
	if cache, err := os.UserCacheDir(); err == nil {
		options.CacheDir = filepath.Join(cache, "cordon", "wasm")
	}
	return wasm.New(options)
})

// Parser runs a module on each file, in a fresh instance.
func Parser(module *runtime.Module) parsetest.Parser {
	return func(name string, data []byte, args sdktest.Args) (*wire.Reply, error) {
		all := sdktest.Args{"document": "document"}
		maps.Copy(all, args)
		encoded, err := json.Marshal(all)
		if err != nil {
			return nil, err
		}
		result, err := runtime.Once(context.Background(), Tier(), &runtime.Job{
			Call:   runtime.Call{Args: encoded, Limits: runtime.DefaultLimits()},
			Module: module, Files: []runtime.File{{Key: "document", Name: name, Data: data}},
		})
		if errors.Is(err, runtime.ErrUnrecognized) {
			return nil, sdk.Unrecognized("%v", err)
		} else if err != nil {
			failure := runtime.AsError(err)
			return nil, &sdk.Error{Code: string(failure.Code), Message: failure.Message}
		}
		return result.Reply, nil
	}
}
