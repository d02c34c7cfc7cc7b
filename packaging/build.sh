# shellcheck shell=bash
# The steps that packaging/bootstrap and .ci/run share: installing, building, running the suite.

checkout=$(realpath "$(dirname "${BASH_SOURCE[0]}")/..")
build_dir=$(realpath -m "${GRIDDLE_BUILD_DIR:-$checkout/build}")
# shellcheck disable=SC2034 # for the scripts that source this one
tree=$build_dir/tree
venv=$build_dir/venv

# Debian packages. "a|b" is one package that releases name differently, the newer name first.
build_packages=(build-essential meson ninja-build pkg-config scdoc
	libuv1-dev 'libmsgpack-c-dev|libmsgpack-dev' libsystemd-dev libfftw3-dev)
# Audio, compressed files and SigMF.
build_packages+=(libsndfile1-dev libarchive-dev zlib1g-dev libjansson-dev)
# Plots need cairo and a font.
build_packages+=(libcairo2-dev fonts-dejavu-core)
# systemd brings systemd-socket-activate, which the tests of socket activation use.
test_packages=(python3-venv zsh systemd strace)
# shellcheck disable=SC2034 # for the scripts that source this one
fuzz_packages=(python3-venv clang libclang-rt-dev llvm)

say() {
	printf '==> %s\n' "$*" >&2
}

die() {
	printf 'error: %s\n' "$*" >&2
	exit 1
}

has_command() {
	command -v "$1" >/dev/null
}

as_root() {
	if ((EUID == 0)); then
		"$@"
	elif has_command sudo; then
		sudo "$@"
	else
		die "installing packages takes root, and there is no sudo"
	fi
}

package_is_installed() {
	local name state
	for name in ${1//|/ }; do
		state=$(dpkg-query --show --showformat '${db:Status-Status}' "$name" 2>/dev/null)
		if [[ $state == installed* ]]; then
			return 0
		fi
	done
	return 1
}

# Prints the first of a package's names that this release has, or else the last.
package_name_here() {
	local name
	for name in ${1//|/ }; do
		if [[ $(apt-cache show "$name" 2>/dev/null) == *Filename:* ]]; then
			break
		fi
	done
	echo "$name"
}

install_packages() {
	local package missing=() names=()
	if ! has_command apt-get; then
		say "This is not Debian or Ubuntu. Going on as if you had the equivalents of: $*"
		return
	fi
	for package in "$@"; do
		package_is_installed "$package" || missing+=("$package")
	done
	((${#missing[@]} > 0)) || return 0

	say "Installing missing packages with apt-get: ${missing[*]//|/ or }"
	as_root apt-get update -qq
	for package in "${missing[@]}"; do
		names+=("$(package_name_here "$package")")
	done
	as_root env DEBIAN_FRONTEND=noninteractive \
		apt-get install -y -qq --no-install-recommends "${names[@]}"
}

# Takes a venv and a requirements file. The venv keeps a copy of the file once it satisfies it.
install_python_packages() {
	local folder=$1 requirements=$2
	if cmp -s "$requirements" "$folder/installed.txt"; then
		return
	fi
	say "Installing the Python packages of ${requirements#"$checkout/"} into $folder"
	python3 -m venv "$folder"
	"$folder/bin/python" -m pip install --quiet --requirement "$requirements"
	cp "$requirements" "$folder/installed.txt"
}

# Takes a build folder and meson's options.
configure_in() {
	local folder=$1 options=("--prefix=$1/tree" --libdir=lib "${@:2}")
	if [[ -f $folder/build.ninja ]]; then
		meson configure "$folder" "${options[@]}"
	else
		meson setup "$folder" "$checkout" "${options[@]}"
	fi
}

# Takes the same. Installs into tree/ in that folder, leaving nothing stale.
build_in() {
	local folder=$1
	configure_in "$@"
	ninja -C "$folder"
	rm -rf "$folder/tree"
	meson install -C "$folder" --no-rebuild --quiet
}

# Takes an installed tree and pytest's arguments. The tests that they name, if any, are the only
# ones to run.
run_suite() {
	local argument cpus default_tests=("$checkout/tests/e2e")
	cpus=$(nproc)
	for argument in "${@:2}"; do
		if [[ $argument == *.py || $argument == *.py::* || $argument == *e2e/* ]]; then
			default_tests=()
		fi
	done
	# Tests spend a quarter of their time waiting, so one more worker than there are CPUs keeps
	# those busy. Hundreds of tests start Python, which should not compile the client or start
	# NumPy's threads each time.
	GRIDDLE_TREE=$1 PYTHONDONTWRITEBYTECODE='' OPENBLAS_NUM_THREADS=1 "$venv/bin/python" -m pytest \
		--numprocesses $((cpus < 8 ? cpus + 1 : 8)) --dist worksteal "${default_tests[@]}" "${@:2}"
}
