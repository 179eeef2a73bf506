package toolbox

import (
	"context"
	"crypto/sha256"
	"encoding/json"
	"errors"
	"fmt"
	"os"
	"path/filepath"
	"strings"
	"sync"

	"github.com/google/jsonschema-go/jsonschema"

	"github.com/cordon/cordon/runtime"
	"github.com/cordon/cordon/runtime/manifest"
	"github.com/cordon/cordon/runtime/policy"
	"github.com/cordon/cordon/runtime/roots"
)

// maxModuleFile bounds what is read of a manifest's module. LoadModule has the real limit.
const maxModuleFile = runtime.GiB

// declared is what a manifest adds to its Tool.
type declared struct {
	*manifest.Manifest
	// module is read at the first call, so that many tools do not slow a start.
	module func() (*runtime.Module, error)
}

// Images returns the images in which the declared tools run.
func (t *Toolbox) Images() []string {
	var names []string
	for _, tool := range t.Tools() {
		if tool.declared != nil && len(tool.declared.Command) > 0 {
			names = append(names, tool.declared.ImageName())
		}
	}
	return names
}

func modulePath(source string, m *manifest.Manifest) string {
	if m.Module == "" || filepath.IsAbs(m.Module) {
		return m.Module
	}
	return filepath.Join(filepath.Dir(source), m.Module)
}

func (t *Toolbox) declare(source string, m *manifest.Manifest) *Tool {
	groups := []fields{processFields(), fileFields()}
	if m.Module != "" {
		value := m.ValueSchema()
		if value == nil {
			value = &jsonschema.Schema{Description: "What the tool returned as JSON."}
		}
		groups = append(groups, fields{"text": field("string", ""), "value": value})
	}
	return t.configure(&Tool{
		Name: m.Name, Description: m.Description, Source: source, Writes: m.Writes, Grants: m.Grants,
		OutputSchema: replySchema(groups...),
		arguments:    m.Arguments, plan: planDeclared, run: runDeclared,
		declared: &declared{m, sync.OnceValues(func() (*runtime.Module, error) { return t.loadModule(modulePath(source, m), m) })},
	})
}

func (t *Toolbox) loadModule(path string, m *manifest.Manifest) (*runtime.Module, error) {
	if path == "" {
		return nil, nil
	}
	if t.options.LoadModule == nil {
		return nil, errors.New("this program loads no modules")
	}
	file, err := os.Open(path)
	if err != nil {
		return nil, err
	}
	defer func() { _ = file.Close() }()
	binary, err := roots.ReadAll(file, 0, path, maxModuleFile)
	if err != nil {
		return nil, err
	}
	if digest := fmt.Sprintf("sha256:%x", sha256.Sum256(binary)); m.ModuleDigest != "" && digest != m.ModuleDigest {
		return nil, runtime.Errorf(runtime.ErrDenied, "the module of %s is %s, and its manifest pins %s: install the tool again", m.Name, digest, m.ModuleDigest)
	}
	return t.options.LoadModule(m.Name, binary)
}

func planDeclared(in *invocation) (*runtime.Call, error) {
	limit := in.limits(in.tool.declared.Limits.Runtime()).Input
	return in.declaredCall(in.values, func(reference string) (runtime.File, error) { return in.open(reference, limit) })
}

func runDeclared(ctx context.Context, in *invocation) (*Reply, error) {
	reply, err := runPlanned(ctx, in)
	if err != nil {
		return nil, in.tool.Refusal(err)
	}
	reply.Sandbox.Reason = in.tool.Reason(reply.Sandbox.Reason)
	return reply, nil
}

// Reason puts before the policy's reason what the policy cannot know: why a manifest makes its calls code.
func (t *Tool) Reason(decided string) string {
	if t.declared == nil || !t.declared.RunsCode() {
		return decided
	}
	return t.declared.WhyCode(t.Source) + "; " + decided
}

// Refusal does the same in an error that quotes the policy's reason. It returns any other as it is.
func (t *Tool) Refusal(err error) error {
	if err == nil || !strings.Contains(err.Error(), codeRow) {
		return err
	}
	return runtime.Errorf(runtime.AsError(err).Code, "%s", strings.Replace(err.Error(), codeRow, t.Reason(codeRow), 1)).Because(err)
}

// codeRow starts the policy's reason for code.
var codeRow = policy.Decide(policy.Request{Origin: runtime.Code, Forms: policy.Tiers()}, func(runtime.Tier) bool { return true }).Reason

func (in *invocation) declaredCall(values manifest.Values, open func(string) (runtime.File, error)) (*runtime.Call, error) {
	module, err := in.tool.declared.module()
	if err != nil {
		return nil, err
	}
	call, err := in.tool.declared.Call(values, module, open)
	if err != nil {
		return nil, err
	}
	return in.settle(call), nil
}

// claimedCall hands a document to the tool that claims it, with those of parse_document's options
// that the tool declares, and under parse_document's floor as well as its own.
func (in *invocation) claimedCall(base runtime.Call, file runtime.File) (*runtime.Call, error) {
	args := manifest.Values{in.tool.declared.DocumentArgument(): json.RawMessage(`"document"`)}
	for _, name := range parserOptions {
		if _, wanted := in.tool.arguments[name]; wanted && in.values[name] != nil {
			args[name] = in.values[name]
		}
	}
	encoded, err := json.Marshal(args)
	if err != nil {
		return nil, err
	}
	values, err := in.tool.arguments.Check(encoded)
	if err != nil {
		return nil, err
	}
	call, err := in.declaredCall(values, func(string) (runtime.File, error) { return file, nil })
	if err != nil {
		return nil, err
	}
	call.Floor, call.Tier, call.Progress = max(call.Floor, base.Floor), base.Tier, base.Progress
	if call.RunsCode {
		// The converter runs the call, and knows nothing of manifests.
		if _, err := in.box.options.Dispatcher.Explain(context.Background(), call); err != nil {
			return nil, in.tool.Refusal(err)
		}
	}
	return call, nil
}
