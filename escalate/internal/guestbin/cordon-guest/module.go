//go:build linux

package main

import (
	"context"
	"encoding/json"
	"errors"
	"net"
	"net/http"
	"os"
	"runtime/debug"

	"github.com/cordon/cordon/escalate/internal/fault"
	"github.com/cordon/cordon/guest/agent"
	"github.com/cordon/cordon/guest/channel"
	"github.com/cordon/cordon/guest/wire"
	"github.com/cordon/cordon/runtime"
	"github.com/cordon/cordon/wasm"
)

// tier is that of the lease's latest execution. Closing it waits for the next, since the
// sandbox goes as a whole after the last.
var tier *wasm.Sandbox

// runModule runs the call on the same Wasm tier as the host's, which is why the output is the same.
func runModule(request *agent.ModuleCall) agent.ModuleResult {
	if tier != nil {
		_ = tier.Close()
		debug.FreeOSMemory() // The sandbox has room for one execution.
	}
	ctx, call := request.InTime, newCall(request)
	err := json.Unmarshal(request.Limits, &call.Limits)
	if err == nil {
		tier, err = compile(ctx, request.Module, call.Module)
	}
	if err != nil {
		return agent.ModuleResult{Exit: channel.Exit{Fault: fault.From(err)}}
	}
	request.Started()
	result, err := runtime.Once(ctx, tier, call)
	if err != nil {
		return agent.ModuleResult{Exit: channel.Exit{Fault: fault.From(err)}}
	}
	reply := result.Reply
	if reply == nil {
		reply = &wire.Reply{Warnings: result.Warnings}
		for _, file := range result.Files {
			reply.Parts = append(reply.Parts, wire.Part{Kind: wire.File, Name: file.Name, Data: file.Data})
		}
	}
	return agent.ModuleResult{
		Exit:  channel.Exit{Code: result.ExitCode, Reply: result.Reply != nil, Truncated: result.Truncated, PeakMemory: result.Usage.PeakMemory},
		Reply: reply, Stdout: result.Stdout, Stderr: result.Stderr, Lost: result.Lost,
	}
}

// compile uses the host's native code if there is any, and if the sandbox's disk has room for it.
func compile(ctx context.Context, sent *channel.Module, module *runtime.Module) (*wasm.Sandbox, error) {
	sandbox := wasm.New(wasm.Options{})
	if len(sent.Compiled) > 0 {
		if dir, err := os.MkdirTemp("", "code"); err == nil {
			defer os.RemoveAll(dir)
			if cached := wasm.New(wasm.Options{CacheDir: dir}); importCode(cached, sent, module) == nil {
				sandbox = cached
			}
		}
	}
	return sandbox, sandbox.Compile(ctx, module)
}

func importCode(sandbox *wasm.Sandbox, sent *channel.Module, module *runtime.Module) error {
	err := sandbox.Import(module, sent.Compiled)
	sent.Compiled = nil
	for i, library := range sent.Libraries {
		err = errors.Join(err, importCode(sandbox, library, module.Libraries[i]))
	}
	return err
}

func newCall(request *agent.ModuleCall) *runtime.Job {
	call := &runtime.Job{
		Call: runtime.Call{Tool: request.Tool, Args: request.Args}, Module: newModule(request.Module), Progress: request.Progress,
	}
	call.WASI = runtime.WASI{Argv: channel.Strings(request.Argv), Env: channel.Strings(request.Env)}
	call.Stdin = &runtime.File{Data: request.Stdin}
	for _, file := range request.Files {
		call.Files = append(call.Files, runtime.File{Key: file.Key, Name: file.Name, Data: file.Data})
	}
	if request.Network != nil {
		call.Network = fetchOnly{request.Transport}
	}
	return call
}

func newModule(sent *channel.Module) *runtime.Module {
	module := &runtime.Module{
		Name: sent.Name, Digest: sent.Digest,
		Load: func() ([]byte, error) { return sent.Binary, nil },
	}
	for _, library := range sent.Libraries {
		module.Libraries = append(module.Libraries, newModule(library))
	}
	return module
}

// fetchOnly is the network of a Module, which has no use for a proxy.
type fetchOnly struct{ http.RoundTripper }

func (fetchOnly) ServeProxy(_ context.Context, conn net.Conn) { _ = conn.Close() }
func (fetchOnly) CACert() []byte                              { return nil }
func (fetchOnly) Env() []string                               { return nil }
