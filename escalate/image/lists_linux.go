package image

import (
	"context"
	_ "embed"
	"fmt"
	"slices"
	"strings"
)

// npmDir holds the packages of an npm list.
const npmDir = "/opt/npm"

//go:embed support/npm.sh
var npmWrapper string

// pipInstall takes only wheels, which are unpacked. A source package would run its own build script.
const pipInstall = allowPip + "\npython3 -m pip install --only-binary=:all: --no-cache-dir --no-input --disable-pip-version-check --progress-bar=off "

// npmInstall has no git, since npm runs the scripts of a package from git whatever it is told. The
// hidden lock file names the registry. Both require and import look in /node_modules, from any folder.
const npmInstall = `npm install --prefix=` + npmDir + ` --ignore-scripts --git=false --no-package-lock --no-audit --no-fund --no-update-notifier -- "$@"
rm -f ` + npmDir + `/node_modules/.package-lock.json
ln -s "$(command -v npm)" ` + npmDir + `/npm
ln -sT ` + npmDir + `/node_modules /node_modules`

// installWheels leaves the bytecode to the recipe, which compiles it on every core.
func installWheels(ctx context.Context, inside chroot, pins string) error {
	if pins == "" {
		return nil
	}
	inside.report.step("installing the Python libraries")
	settings := pipReach(ctx)
	settings.files["wheels.txt"] = pins
	if err := inside.run(ctx, settings, pipInstall+"--require-hashes --no-deps --ignore-installed --no-compile --requirement="+buildDir+"/wheels.txt"); err != nil {
		return fmt.Errorf("pip failed: check that the host's package index answers, and the free disk space: %w", err)
	}
	return nil
}

// installLists adds the operator's pip and npm packages with the image's own installers, and returns
// the image's environment. Python runs code from an installed wheel whenever it starts, so pip is last.
func installLists(ctx context.Context, source recipe, root string, env []string, report *reporter) ([]string, error) {
	inside := chroot{root, slices.Clone(env), report}
	if len(source.Npm) > 0 {
		report.step("installing %s with npm", strings.Join(source.Npm, ", "))
		if err := inside.run(ctx, npmReach(ctx), npmInstall, source.Npm...); err != nil {
			return nil, fmt.Errorf("npm failed: check the names, and that the image has sh and npm: %w", err)
		}
		if err := writeFiles(root, map[string]string{npmDir[1:] + "/bin/npm": npmWrapper}); err != nil {
			return nil, err
		}
		for i, pair := range env {
			if folders, ok := strings.CutPrefix(pair, "PATH="); ok {
				env[i] = "PATH=" + npmDir + "/bin:" + folders + ":/node_modules/.bin"
			}
		}
	}
	if len(source.Pip) > 0 {
		report.step("installing %s with pip", strings.Join(source.Pip, ", "))
		// pip keeps only the libraries that it is asked for in step with each other.
		wanted := slices.Clone(source.Pip)
		for pin := range strings.Lines(source.Wheels) {
			if name, _, ok := strings.Cut(pin, "=="); ok {
				wanted = append(wanted, name)
			}
		}
		if err := inside.run(ctx, pipReach(ctx), pipInstall+`-- "$@"`, wanted...); err != nil {
			return nil, fmt.Errorf("pip failed: check the names and versions, that each package has a wheel, and that the image has sh, python3 and pip: %w", err)
		}
	}
	return env, nil
}
