# Makes the conda-forge environment and the Python ones. Sourced by ./dev, which sets $root.
# Each keeps a copy of the list it was made from, written last, and is made again when the list differs.

prefix=$root/.env
if [[ $(uname) == Darwin ]]; then preset=macos; else preset=release; fi

note() { echo "dev: $*" >&2; }

install_with_rattler() (
  python=${PYTHON:-python3}
  if ! "$python" -c 'import rattler, yaml' 2>/dev/null; then
    if ! "$python" -m pip --version >/dev/null 2>&1; then
      note "found no way to install environment.yml: install micromamba, mamba, conda, or Python 3 with pip"
      exit 1
    fi
    scratch=$(mktemp -d)
    trap 'rm -rf "$scratch"' EXIT
    "$python" -m pip install --quiet --target "$scratch" -r "$root/tools/requirements/rattler.txt"
    export PYTHONPATH=$scratch
  fi
  "$python" "$root/tools/create_environment.py" "$@"
)

# install_packages LIST FOLDER. From nothing, since micromamba's update keeps a release that is past its bound.
install_packages() {
  local manager output
  rm -rf "$2"
  for manager in micromamba mamba conda; do
    if command -v "$manager" >/dev/null; then
      # Their --quiet would also hide why they failed.
      output=$(CONDA_ALWAYS_YES=true MAMBA_ALWAYS_YES=true "$manager" env create --prefix "$2" --file "$1" 2>&1) ||
        { echo "$output"; exit 1; }
      return
    fi
  done
  install_with_rattler "$@"
}

install_silero_vad() (
  scratch=$(mktemp -d)
  trap 'rm -rf "$scratch"' EXIT
  "$prefix/bin/uv" pip install --quiet --python "$prefix/bin/python" --no-deps --target "$scratch" -r "$1"
  mkdir -p "$2"
  cp "$scratch"/silero_vad/data/silero_vad_16k_sequence.onnx "$scratch"/silero_vad-*.dist-info/licenses/LICENSE "$2"
)

# Not conda-forge's OpenVINO, which ffmpeg brings into .env/lib: that is another release, and has no headers.
install_openvino() (
  scratch=$(mktemp -d)
  trap 'rm -rf "$scratch"' EXIT
  rm -rf "$2"
  mkdir -p "$2"
  if "$prefix/bin/uv" pip install --quiet --python "$prefix/bin/python" --no-deps --target "$scratch" -r "$1" "${@:3}"; then
    cp -R "$scratch"/openvino/{cmake,include,libs} "$scratch"/openvino-*.dist-info/licenses "$2"
  else
    note "going on without the OpenVINO engine; remove $2 to try again"
  fi
)

# ensure_wheel PREFIX NAME INSTALLER [OPTION...]: fills PREFIX/share/NAME from tools/requirements/NAME.txt.
ensure_wheel() {
  local list=$root/tools/requirements/$2.txt folder=$1/share/$2
  cmp -s "$list" "$folder/requirements.txt" && return
  "$3" "$list" "$folder" "${@:4}" >&2
  cp "$list" "$folder/requirements.txt"
}

packages_for_this_machine() {
  case $(uname)-$(uname -m) in
    # Xcode has the compiler, its libraries and the linker, and the others serve only on Linux.
    Darwin-*) grep -vE '^  - (gxx|sysroot|libgcc|libstdcxx|mold|patchelf|compiler-rt)' ;;
    Linux-aarch64) sed s/sysroot_linux-64/sysroot_linux-aarch64/ ;;
    *) cat ;;
  esac <"$root/environment.yml"
}

ensure_environment() {
  if ! cmp -s "$root/environment.yml" "$prefix/environment.yml"; then
    note "installing environment.yml into .env"
    local list=$root/.cache/environment.yml
    mkdir -p "$root/.cache"
    packages_for_this_machine >"$list"
    # A package's files keep their own dates, so Ninja would not see that they changed.
    rm -rf "$root"/build{,-wheel,-clang}
    install_packages "$list" "$prefix" >&2
    cp "$root/environment.yml" "$prefix/environment.yml"
  fi
  ensure_wheel "$prefix" silero-vad install_silero_vad
  ensure_wheel "$prefix" openvino install_openvino
}

ensure_arm() {
  local folder=$root/.cache/arm lists=("$root"/tools/arm/*.{yml,txt,py} "$root/environment.yml")
  if ! cat "${lists[@]}" | cmp -s - "$folder/lists"; then
    note "installing the compiler and the libraries for Arm into .cache/arm"
    rm -rf "$folder" "$root/build-arm"
    install_packages "$root/tools/arm/toolchain.yml" "$folder/toolchain"
    CONDA_SUBDIR=linux-aarch64 install_packages "$root/tools/arm/libraries.yml" "$folder/libraries"
    PYTHONPATH=$root/tools "$prefix/bin/python" "$root/tools/arm/sysroot.py"
    cat "${lists[@]}" >"$folder/lists"
  fi >&2
  ensure_wheel "$folder/libraries" openvino install_openvino --python-platform aarch64-manylinux_2_35
}

# Prints the path of a Python X.Y that has its headers, which a system's often lacks.
ensure_python() {
  local folder=$root/.cache/python$1
  if [[ -x $prefix/bin/python$1 ]]; then
    folder=$prefix
  elif [[ ! -f $folder/environment.yml ]]; then
    mkdir -p "$root/.cache"
    printf 'channels:\n  - conda-forge\ndependencies:\n  - python=%s\n' "$1" >"$folder.yml"
    install_packages "$folder.yml" "$folder" >&2
    mv "$folder.yml" "$folder/environment.yml"
  fi
  echo "$folder/bin/python$1"
}

# Makes .venvs/NAME from NAME.txt and then, without their dependencies, the packages of NAME-nodeps.txt.
ensure_venv() {
  local venv=$root/.venvs/$1 folder lists=()
  for folder in tools tests/reference bench; do
    [[ -f $root/$folder/requirements/$1.txt ]] && lists+=("$root/$folder/requirements/$1.txt")
    [[ -f $root/$folder/requirements/$1-nodeps.txt ]] && lists+=("$root/$folder/requirements/$1-nodeps.txt")
  done
  if ((${#lists[@]} == 0)); then
    note "there is no requirements/$1.txt in tools, tests/reference or bench"
    exit 2
  fi
  cat "${lists[@]}" | cmp -s - "$venv/requirements.txt" && return
  note "installing the Python environment .venvs/$1"
  "$prefix/bin/uv" venv --quiet --allow-existing --python "$prefix/bin/python" "$venv"
  "$prefix/bin/uv" pip install --quiet --python "$venv" -r "${lists[0]}"
  ((${#lists[@]} == 1)) || "$prefix/bin/uv" pip install --quiet --python "$venv" --no-deps -r "${lists[1]}"
  cat "${lists[@]}" >"$venv/requirements.txt"
}
