package image

// recipe is everything that decides an image's content. When it changes, setup builds again.
type recipe struct {
	Source
	// Omit names packages that count as installed. Debian makes them hard dependencies of features
	// that a sandbox has no use for, and they would triple the image.
	Omit []string `json:"omit,omitempty"`
	// Script runs in the image once the packages are in.
	Script string   `json:"script,omitempty"`
	Env    []string `json:"env,omitempty"`
	// Stamp tells one version of an archive from the next.
	Stamp string `json:"stamp,omitempty"`
}

var builtins = map[string]recipe{
	Empty: {},
	Default: {
		Source: Source{Packages: []string{
			"python3", "python-is-python3", "python3-numpy", "python3-pandas", "python3-matplotlib", "python3-pil",
			"python3-pip", "python3-requests", "nodejs", "npm", "curl", "ca-certificates",
		}},
		Omit: []string{
			// Font editing in fontTools, which brings in a C++ compiler, and matplotlib's Tk window.
			"python3-scipy", "python3-sympy", "python3-ufolib2", "python3-fs", "unicode-data", "python3-pil.imagetk",
			// Native add-ons, and the bundlers behind libraries of which npm uses one file.
			"gyp", "libnode-dev", "webpack", "node-webpack", "node-babel7", "node-babel7-runtime", "node-tap", "eslint",
		},
		// Debian compiles Python's bytecode as it installs. matplotlib reads its font cache only from
		// a folder that it could write to. The marker file stops `pip install --user`.
		Script: `
			rm -f /usr/lib/python3*/EXTERNALLY-MANAGED
			mkdir -p "$MPLCONFIGDIR"
			python3 -c 'import numpy, pandas, requests, matplotlib.pyplot'
			chmod -R a+rX "$MPLCONFIGDIR"
			chmod 1777 "$MPLCONFIGDIR"
			npm --version`,
		Env: []string{"MPLBACKEND=Agg", "MPLCONFIGDIR=/var/cache/matplotlib"},
	},
	Tools: {
		Source: Source{Packages: []string{"ripgrep", "tesseract-ocr", "tesseract-ocr-eng"}},
		// Tesseract's threads spin while they wait, which is slower than one thread under a CPU limit.
		Env: []string{"OMP_THREAD_LIMIT=1"},
	},
}
