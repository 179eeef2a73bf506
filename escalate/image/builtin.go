package image

import (
	_ "embed"
	goruntime "runtime"
	"slices"
)

// recipe is everything that decides an image's content. When it changes, setup builds again.
type recipe struct {
	Source
	// Suite is the Debian release of the packages. Empty means [packagesSuite].
	Suite string `json:"suite,omitempty"`
	// Omit names packages that count as installed. Debian makes them hard dependencies of features
	// that a sandbox has no use for, and they would triple the image.
	Omit []string `json:"omit,omitempty"`
	// Conda has a line for each package of conda-forge to unpack: its file, and its SHA-256.
	Conda string `json:"conda,omitempty"`
	// Wheels is a requirements file in which every library has its hashes.
	Wheels string `json:"wheels,omitempty"`
	// Script runs in the image once all of those are in, and before the Pip and Npm lists.
	Script string   `json:"script,omitempty"`
	Env    []string `json:"env,omitempty"`
	// Stamp tells one version of an archive from the next.
	Stamp string `json:"stamp,omitempty"`
}

// packagesSuite is the release that operators' package names and versions refer to.
const packagesSuite = "bookworm"

// condaDir is where the packages of conda-forge go.
const condaDir = "/opt/node"

// DefaultHolds tells the model what the built-in [Default] has.
const DefaultHolds = "Python 3.13 (numpy, pandas, scipy, scikit-learn, matplotlib, Pillow, pyarrow, openpyxl, xlrd, python-docx, python-pptx, " +
	"pypdf, pdfplumber, PyYAML, requests, pytest), Node 24, pip, npm, bash, curl, git, patch, make, jq and unzip"

var (
	//go:embed pins/wheels.txt
	defaultWheels string
	//go:embed pins/node-amd64.txt
	defaultNode string
	//go:embed support/font_fallback.py
	fontFallback string
)

// npmExtras are for native add-ons, or are the bundlers behind libraries of which Debian's npm uses one file.
var npmExtras = []string{"gyp", "libnode-dev", "webpack", "node-webpack", "node-babel7", "node-babel7-runtime", "node-tap", "eslint"}

var matplotlibEnv = []string{"MPLBACKEND=Agg", "MPLCONFIGDIR=/var/cache/matplotlib"}

var builtins = map[string]recipe{
	Empty:   {},
	Default: defaultRecipe(),
	Python311: {
		Source: Source{Packages: []string{
			"python3", "python-is-python3", "python3-numpy", "python3-pandas", "python3-matplotlib", "python3-pil",
			"python3-pip", "python3-requests", "nodejs", "npm", "curl", "ca-certificates",
		}},
		// Font editing in fontTools, which brings in a C++ compiler, and matplotlib's Tk window.
		Omit:   append([]string{"python3-scipy", "python3-sympy", "python3-ufolib2", "python3-fs", "unicode-data", "python3-pil.imagetk"}, npmExtras...),
		Script: allowPip + "\n" + buildFontCache,
		Env:    matplotlibEnv,
	},
	Tools: {
		Source: Source{Packages: []string{"ripgrep", "tesseract-ocr", "tesseract-ocr-eng"}},
		// Tesseract's threads spin while they wait, which is slower than one thread under a CPU limit.
		Env: []string{"OMP_THREAD_LIMIT=1"},
	},
}

// allowPip removes the marker with which Debian stops `pip install`.
const allowPip = `rm -f /usr/lib/python3*/EXTERNALLY-MANAGED`

// buildFontCache opens its folder to all, since matplotlib reads a cache only where it could write one.
const buildFontCache = `mkdir -p "$MPLCONFIGDIR"
python3 -c 'import matplotlib.pyplot'
chmod -R a+rX "$MPLCONFIGDIR"
chmod 1777 "$MPLCONFIGDIR"`

func defaultRecipe() recipe {
	plan := recipe{
		Suite: "trixie",
		Source: Source{Packages: []string{
			"python3", "python-is-python3", "python3-pip", "python3-venv", "curl", "ca-certificates",
			"git", "patch", "make", "jq", "unzip", "procps", "fonts-noto-cjk",
		}},
		Wheels: defaultWheels,
		// A guest cannot keep the bytecode that it compiles. The libraries' own tests are never imported.
		Script: `site=$(echo /usr/local/lib/python3*/dist-packages)
rm /usr/share/fonts/opentype/noto/NotoSerifCJK-*
cat >>"$site/matplotlib/font_manager.py" <<'END'


` + fontFallback + `END
find "$site" -name tests -prune -o -name '*.py' -print0 | xargs -0 -n 200 -P "$(nproc)" python3 -m compileall -q
` + buildFontCache + "\n",
		Env: matplotlibEnv,
	}
	if goruntime.GOARCH != "amd64" {
		// Node is pinned only for the processor that has microVMs.
		plan.Packages, plan.Omit = append(plan.Packages, "nodejs", "npm"), npmExtras
		return plan
	}
	plan.Conda = defaultNode
	plan.Script += `cd ` + condaDir + `
rm -rf include share
ln -s "$PWD/bin/node" "$PWD/bin/npm" "$PWD/bin/npx" /usr/bin
npm --version`
	return plan
}

// recipeOf returns the recipe of an operator's image. Lists without a source extend a built-in
// image: the one of that name, or else the default.
func recipeOf(name string, source Source) recipe {
	plan := recipe{Source: source}
	if !source.Standalone() {
		var replaces bool
		if plan, replaces = builtins[name]; !replaces {
			plan = builtins[Default]
		}
		plan.Pip, plan.Npm = source.Pip, source.Npm
	}
	if len(plan.Packages) > 0 && len(plan.Pip) > 0 {
		plan.Packages = withPackage(plan.Packages, "python3-pip")
	}
	if len(plan.Packages) > 0 && len(plan.Npm) > 0 && plan.Conda == "" {
		plan.Packages, plan.Omit = withPackage(plan.Packages, "npm"), npmExtras
	}
	return plan
}

func withPackage(packages []string, installer string) []string {
	if slices.Contains(packages, installer) {
		return packages
	}
	return append(slices.Clip(packages), installer)
}
