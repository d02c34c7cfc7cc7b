# shellcheck shell=bash
# Whether to build the CUDA backend, with which nvcc, and for which GPUs. Needs build.sh.

cuda_home=/usr/local/cuda
# cuda/meson.build checks these two as well.
oldest_cuda_major=12
oldest_arch=70

# Prints the architectures of this machine's GPUs, as in 86, a line each.
local_gpu_archs() {
	local versions query=(nvidia-smi --query-gpu=compute_cap '--format=csv,noheader')
	# WSL2 has the program in a folder that sudo takes off the PATH.
	if versions=$(PATH=$PATH:/usr/lib/wsl/lib "${query[@]}" 2>/dev/null); then
		sed -nE 's/^([0-9]+)\.([0-9])\r?$/\1\2/p' <<<"$versions" | sort -nu
	fi
}

# Prints the release of this nvcc, as in 12.0, or nothing.
nvcc_release() {
	{ "$1" --version 2>/dev/null || true; } | sed -nE 's/.*release ([0-9]+\.[0-9]+),.*/\1/p'
}

nvcc_is_recent() {
	local release
	release=$(nvcc_release "$1")
	[[ -n $release ]] && ((${release%.*} >= oldest_cuda_major))
}

# Prints the architecture to build for a GPU, or says why there is none. For a GPU that nvcc does
# not know, that is the last one before it, whose PTX the driver compiles.
arch_for_gpu() {
	local gpu=$1 known best
	known=$(nvcc --list-gpu-code | sed -nE 's/^sm_([0-9]+)$/\1/p' | sort -n)
	best=$(awk -v gpu="$gpu" '$1 <= gpu { best = $1 } END { print best }' <<<"$known")
	if ((gpu < oldest_arch)); then
		say "Leaving out the sm_$gpu GPU: Griddle's kernels need sm_$oldest_arch or later."
	elif [[ -z $best ]]; then
		say "Leaving out the sm_$gpu GPU: CUDA $(nvcc_release nvcc) builds only for" \
			"sm_${known%%$'\n'*} and later. CUDA $oldest_cuda_major can build for it."
	else
		((best == gpu)) ||
			say "CUDA $(nvcc_release nvcc) does not know the sm_$gpu GPU, so it gets" \
				"sm_$best's code, which the driver may compile at the first start."
		echo "$best"
	fi
}

# Prints those for all of this machine's GPUs, as in 80,90.
archs_for_local_gpus() {
	local gpu
	for gpu in $(local_gpu_archs); do
		arch_for_gpu "$gpu"
	done | sort -nu | paste -sd,
}

explain_missing_nvcc() {
	if has_command nvcc; then
		say "$(command -v nvcc) is from CUDA $(nvcc_release nvcc), and Griddle needs" \
			"$oldest_cuda_major.0 or later."
	else
		say "nvcc is neither on the PATH nor in $cuda_home/bin."
	fi
	say "Install the CUDA Toolkit from https://developer.nvidia.com/cuda-downloads and try again."
}

# Each nvcc refuses a GCC that came out after it. All accept GCC 12, which meson then finds.
install_host_compiler() {
	if [[ $(nvcc -E -x cu /dev/null 2>&1 >/dev/null) == *'unsupported GNU version'* ]]; then
		install_packages g++-12
	fi
}

# Sets cuda_options. Meson is told enabled or disabled, as its own auto would drop CUDA silently.
# shellcheck disable=SC2034 # for the scripts that source this one
choose_cuda() {
	local wanted=${GRIDDLE_CUDA:-auto} archs=${GRIDDLE_GPU_ARCHS:-} obstacle=
	[[ $wanted =~ ^(auto|enabled|disabled)$ ]] ||
		die "GRIDDLE_CUDA must be auto, enabled or disabled, not $wanted"
	cuda_options=(-Dcuda=disabled)
	if [[ $wanted == disabled ]]; then
		say "Building without CUDA, as GRIDDLE_CUDA asks."
		return
	fi
	if ! nvcc_is_recent nvcc && nvcc_is_recent "$cuda_home/bin/nvcc"; then
		PATH=$cuda_home/bin:$PATH
	fi

	if ! nvcc_is_recent nvcc; then
		obstacle="there is no nvcc of CUDA $oldest_cuda_major.0 or later"
		if [[ $wanted == enabled || -n $(local_gpu_archs) ]]; then
			explain_missing_nvcc
		fi
	elif [[ -z $archs && -n $(local_gpu_archs) ]]; then
		archs=$(archs_for_local_gpus)
		[[ -n $archs ]] || obstacle="no GPU of this machine is left to build for"
	fi

	if [[ -z $obstacle ]]; then
		install_host_compiler
		cuda_options=(-Dcuda=enabled ${archs:+"-Dgpu_archs=$archs"})
		say "Building with $(command -v nvcc), which takes a few minutes the first time."
	elif [[ $wanted == enabled ]]; then
		die "this build needs CUDA, and $obstacle"
	else
		say "Building only the CPU backend: $obstacle."
	fi
}
