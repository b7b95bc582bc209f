package builtin

import (
	"io/fs"
	"os"
	"path/filepath"
	"slices"
	"strings"

	"leather/api"
	"leather/internal/base/proc/sandbox"
	"leather/internal/base/secret"
)

// systemPaths are what every program may read.
var systemPaths = []string{
	"/usr", "/bin", "/sbin", "/lib", "/lib32", "/lib64", "/etc", "/etc/resolv.conf", "/opt", "/sys", "/snap", "/nix/store",
	"/run/current-system", "/home/linuxbrew/.linuxbrew",
	"~/.gitconfig", "~/.config/git", "~/.config/go/env", "~/go/pkg", "~/sdk", "~/.cargo/registry", "~/.cargo/git", "~/.rustup",
	"~/.pyenv", "~/.rbenv", "~/.nvm", "~/.volta", "~/.asdf", "~/.tool-versions", "~/.sdkman", "~/.local/lib",
	"~/.local/share/mise", "~/.local/share/pipx", "~/.local/share/uv/python", "~/.local/share/uv/tools",
}

// toolchainVariables each name a directory that programs may read.
var toolchainVariables = []string{
	"GOROOT", "GOMODCACHE", "JAVA_HOME", "RUSTUP_HOME", "PYENV_ROOT", "NVM_DIR", "VIRTUAL_ENV", "CONDA_PREFIX",
	"SSL_CERT_FILE", "SSL_CERT_DIR", "NODE_EXTRA_CA_CERTS", "REQUESTS_CA_BUNDLE",
}

// installationMarks tell that the directory above one in PATH is a toolchain, whose programs need the rest of it.
var installationMarks = []string{"pyvenv.cfg", "conda-meta", "pkg/tool", "lib/node_modules", "lib/jvm.cfg"}

// toolchainPaths returns the system's directories, and those of the toolchains that this user has. They need not exist.
func toolchainPaths() (paths []string) {
	for _, path := range systemPaths {
		paths = append(paths, secret.Path("", path))
	}
	for _, name := range toolchainVariables {
		paths = append(paths, os.Getenv(name))
	}
	for _, dir := range filepath.SplitList(os.Getenv("GOPATH")) {
		paths = append(paths, filepath.Join(dir, "pkg"))
	}
	for _, dir := range filepath.SplitList(os.Getenv("PATH")) {
		paths = append(paths, dir)
		above := filepath.Dir(filepath.Clean(dir))
		isInstallation := slices.ContainsFunc(installationMarks, func(mark string) bool { return exists(filepath.Join(above, mark)) })
		if isInstallation && filepath.Base(above) != ".local" {
			paths = append(paths, above)
		}
	}
	home := resolved(os.Getenv("HOME"))
	return slices.DeleteFunc(paths, func(path string) bool {
		return !filepath.IsAbs(path) || sandbox.Within(resolved(path), home) || resolved(path) == "/tmp"
	})
}

// privateSystemFiles returns what in /etc is not for every user, which matters when leather runs as root.
func privateSystemFiles() (paths []string) {
	_ = filepath.WalkDir("/etc", func(path string, e fs.DirEntry, err error) error { // The function returns no error of its own.
		if err != nil || e.Type() == fs.ModeSymlink {
			return nil //nolint:nilerr // What leather cannot list, a program cannot either.
		}
		info, err := e.Info()
		if err != nil || info.Mode().Perm()&0o005 != 0 {
			return nil //nolint:nilerr // It is gone, or it is for every user.
		}
		paths = append(paths, path)
		if e.IsDir() {
			return fs.SkipDir
		}
		return nil
	})
	return paths
}

var (
	plainVariables = []string{"PATH", "HOME", "USER", "LOGNAME", "LANG", "LANGUAGE", "TZ", "TERM", "GOPATH", "GOFLAGS"}
	proxyVariables = []string{"HTTP_PROXY", "HTTPS_PROXY", "NO_PROXY", "GOPROXY"}
	// sandboxVariables send temporary files and caches to the sandbox's own /tmp, and let git look above the work
	// directory, which is a mount point there. The last two keep programs that only read from writing to the work directory.
	sandboxVariables = []string{
		"TMPDIR=/tmp", "XDG_CACHE_HOME=/tmp/.cache", "npm_config_cache=/tmp/.cache/npm", "GIT_DISCOVERY_ACROSS_FILESYSTEM=1",
		"GIT_OPTIONAL_LOCKS=0", "PYTHONDONTWRITEBYTECODE=1",
	}
)

// inherits reports whether a program gets a variable of leather's environment, unless that holds a secret of leather's own.
func inherits(s api.Sandbox, name, value string) bool {
	if slices.Contains(proxyVariables, strings.ToUpper(name)) && s.Network && !strings.Contains(value, "@") {
		return true
	}
	return strings.HasPrefix(name, "LC_") || slices.Contains(slices.Concat(plainVariables, toolchainVariables, s.Env), name)
}
