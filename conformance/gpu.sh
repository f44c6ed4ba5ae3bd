# shellcheck shell=bash disable=SC2034,SC2154
# What scripts/bench, conformance, memcheck, rocm-tests and soak share. They set `root` first.

product=${URHIP_TEST_PRODUCT:-${CARGO_TARGET_DIR:-$root/target}/release}

# choose_gpu virtual|amd|nvidia|any
# Sets `gpu` to the choice, and the array `run` to the `urhip run` that shows only that GPU.
choose_gpu() {
  gpu=${1,,}
  gpu=${gpu// /}
  if [[ $gpu == any ]]; then
    gpu=virtual
    [[ ! -e /dev/nvidiactl ]] || gpu=nvidia
    [[ ! -e /dev/kfd ]] || gpu=amd
  fi
  run=("$product/urhip" run)
  export ONEAPI_DEVICE_SELECTOR='hip:*'
  case $gpu in
    amd) ;;
    nvidia) ONEAPI_DEVICE_SELECTOR='cuda:*' ;;
    virtual) run+=(--virtual) && export ROCM_PATH=${URHIP_TEST_ROCM:-$root/.deps/rocm} ;;
    *) echo "unknown GPU '$1': expected virtual, amd or nvidia" >&2 && exit 2 ;;
  esac
}

# Installs the components and builds the product, unless URHIP_TEST_PRODUCT names a built one.
build_product() {
  if [[ $gpu == nvidia ]]; then "$root/scripts/setup" cuda; else "$root/scripts/setup"; fi >&2
  [[ ${URHIP_TEST_PRODUCT:-} ]] || cargo build --release --workspace --manifest-path "$root/Cargo.toml"
}

# Tells the harness which architecture to compile its kernels for.
choose_architecture() {
  local found=${URHIP_VIRTUAL_ARCH:-gfx90a}
  if [[ $gpu == amd ]]; then
    found=$("${run[@]}" -- "$root/.deps/oneapi/bin/sycl-ls" | grep -om1 'gfx[0-9a-f]*' | head -1) || true
  elif [[ $gpu == nvidia ]]; then
    found=sm_$(nvidia-smi --id=0 --query-gpu=compute_cap --format=csv,noheader | tr -d .)
  fi
  [[ $found ]] || { echo "HIP shows no GPU. For the cause: urhip run -- urhip doctor" >&2 && exit 1; }
  export URHIP_TEST_TARGETS=$found
}

# build_harness --test|--bench NAME
# Builds one of the conformance crate's programs, and prints its path.
build_harness() {
  cargo build --release --manifest-path "$root/conformance/Cargo.toml" --message-format json-render-diagnostics "$@" |
    sed -n 's/.*"executable":"\([^"]*\)".*/\1/p'
}
