package toolbox

import (
	"crypto/sha256"
	"errors"
	"fmt"
	"path/filepath"
	"sync"

	"github.com/google/jsonschema-go/jsonschema"

	"github.com/cordon/cordon/internal/bounded"
	"github.com/cordon/cordon/runtime"
	"github.com/cordon/cordon/runtime/manifest"
)

// maxModuleFile bounds what is read of a manifest's module. LoadModule has the real limit.
const maxModuleFile = runtime.GiB

// declared is what a manifest adds to its Tool.
type declared struct {
	*manifest.Manifest
	// whyCode is empty unless the calls are code.
	whyCode string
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
		arguments:    m.Arguments, plan: planDeclared, run: runPlanned,
		declared: &declared{m, m.WhyCode(source), sync.OnceValues(func() (*runtime.Module, error) { return t.loadModule(modulePath(source, m), m) })},
	})
}

func (t *Toolbox) loadModule(path string, m *manifest.Manifest) (*runtime.Module, error) {
	if path == "" {
		return nil, nil
	}
	if t.options.LoadModule == nil {
		return nil, errors.New("this program loads no modules")
	}
	binary, err := bounded.ReadFile(path, int64(maxModuleFile))
	if err != nil {
		return nil, err
	}
	if digest := fmt.Sprintf("sha256:%x", sha256.Sum256(binary)); m.ModuleDigest != "" && digest != m.ModuleDigest {
		return nil, runtime.Errorf(runtime.ErrDenied, "the module of %s is %s, and its manifest pins %s: install the tool again", m.Name, digest, m.ModuleDigest)
	}
	return t.options.LoadModule(m.Name, binary)
}

func planDeclared(in *invocation) (*runtime.Job, error) {
	limit := in.limits(in.tool.declared.Limits.Runtime()).Input
	return in.declaredJob(in.values, func(reference string) (runtime.File, error) { return in.open(reference, limit) })
}

func (in *invocation) declaredJob(values manifest.Values, open func(string) (runtime.File, error)) (*runtime.Job, error) {
	module, err := in.tool.declared.module()
	if err != nil {
		return nil, err
	}
	job, err := in.tool.declared.Job(values, module, open)
	if err != nil {
		return nil, err
	}
	job.WhyCode = in.tool.declared.whyCode
	return in.settle(job), nil
}
