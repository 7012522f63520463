#!/bin/sh
# Prints the first nvcc that suits this machine. CMake and pip's build backend both ask here.
#
#   sh find_nvcc.sh ARCHS
#
# It exits with 1 if there is no nvcc of CUDA 12 or later, and with 2 if none suits. It says on stderr
# what is wrong with each. TRUESUM_FETCHED_NVCC is the one that pip installed for this build.
archs=$1
flags=$(grep '^-' "$(dirname "$0")/nvcc_flags.txt")
work=$(mktemp -d) || exit
trap 'rm -rf "$work"' EXIT
printf '#include <cuda_bf16.h>\n#include <cuda_fp16.h>\n' >"$work/trial.cu"

candidates() {
    if [ -n "$CUDACXX" ]; then
        command -v "$CUDACXX"
    else
        for home in "$CUDA_HOME" "$CUDA_PATH"; do echo "${home:+$home/bin/nvcc}"; done
        echo "$PATH" | tr : '\n' | sed 's|$|/nvcc|'
        echo /usr/local/cuda/bin/nvcc
        printf '%s\n' /usr/local/cuda-*/bin/nvcc | sort -rV
    fi
    echo "$TRUESUM_FETCHED_NVCC"
}

# The newest CUDA that the driver runs, or nothing if the build is not for this machine's cards.
driver_major() {
    [ "$archs" = auto ] || [ "$archs" = local ] || return
    nvidia-smi --query-gpu=compute_cap --format=csv,noheader | awk '$1 + 0 >= 7.5' | grep -q . &&
        nvidia-smi | sed -n 's/.*CUDA[A-Z ]* Version *: *\([0-9][0-9]*\).*/\1/p'
}

driver=$(driver_major 2>/dev/null)
status=1
candidates >"$work/candidates"
while read -r nvcc; do
    file=$(readlink -f "$nvcc") && ! grep -qsxF "$file" "$work/tried" || continue
    echo "$file" >>"$work/tried"
    major=$("$nvcc" --version 2>/dev/null | sed -n 's/.*release \([0-9][0-9]*\).*/\1/p')
    [ "${major:-0}" -ge 12 ] || continue
    status=2
    if [ "$major" -gt "${driver:-$major}" ]; then
        echo "$nvcc is for CUDA $major, but the NVIDIA driver runs only CUDA $driver." >&2
    elif "$nvcc" -fatbin $flags -o "$work/trial.fatbin" "$work/trial.cu" >"$work/log" 2>&1; then
        echo "$nvcc"
        exit 0
    else
        echo "$nvcc cannot compile here:" >&2
        head -n 5 "$work/log" | sed 's/^/  /' >&2
    fi
done <"$work/candidates"
exit $status
