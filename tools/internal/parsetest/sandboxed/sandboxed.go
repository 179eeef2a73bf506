// Package sandboxed runs the embedded parsers in the Wasm tier, for tests.
package sandboxed

import (
	"context"
	"encoding/json"
	"errors"
	"flag"
	"fmt"
	"maps"
	"os"
	"path/filepath"
	"reflect"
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

// Both runs a parser natively, where coverage and a debugger reach it, and as the module that ships.
// The two must agree. A fuzzer, which only native code can guide, gets that alone.
func Both(parse func(*sdk.Call, *sdk.Document) error, module *runtime.Module) parsetest.Parser {
	native, shipped := parsetest.Native(parse), Parser(module)
	return func(name string, data []byte, args sdktest.Args) (*wire.Reply, error) {
		want, wantErr := native(name, data, args)
		if flag.Lookup("test.fuzz").Value.String() != "" {
			return want, wantErr
		}
		if got, err := shipped(name, data, args); !reflect.DeepEqual(got, want) || !reflect.DeepEqual(err, wantErr) {
			return nil, fmt.Errorf("the %s module differs from its source (`go generate ./tools` rebuilds it):\n module: %s\n native: %s",
				module.Name, describe(got, err), describe(want, wantErr))
		}
		return want, wantErr
	}
}

func describe(reply *wire.Reply, err error) string {
	if err != nil {
		return fmt.Sprintf("%#v", err)
	}
	return fmt.Sprintf("%.1500q, warnings %q, properties %q, outline %v", parsetest.Markdown(reply), reply.Warnings, reply.Properties, reply.Sections)
}
