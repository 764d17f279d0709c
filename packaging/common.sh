# shellcheck shell=bash
# shellcheck disable=SC2034 # The scripts that source this file use its variables.
# What the packaging scripts share. Sourcing it enters the top of the checkout.

cd "$(dirname "${BASH_SOURCE[0]}")/.." || exit
umask 022
PATH=$PATH:${CARGO_HOME:-$HOME/.cargo}/bin

version=$(sed -n 's/^version = "\(.*\)"$/\1/p' Cargo.toml)
target=$(realpath -m "${CARGO_TARGET_DIR:-target}")
packages=$target/packages
packager=${PACKAGER:-slurm-exporter maintainers <maintainers@example.org>}
# That of Enterprise Linux 8, and the newest that a universal package may need.
oldest_glibc=2.28
# The last commit's time, so that the same source gives the same files.
export SOURCE_DATE_EPOCH=${SOURCE_DATE_EPOCH:-$(git log -1 --format=%ct 2>/dev/null || stat -c %Y Cargo.toml)}

fail() {
    echo "error: $*" >&2
    exit 1
}

# need PROGRAM DEBIAN_PACKAGE RPM_PACKAGE
need() {
    local install="apt-get install $2"
    ! command -v dnf >/dev/null || install="dnf install $3"
    command -v "$1" >/dev/null || fail "$1 is missing. Install it with: sudo $install"
}

# Sets $scratch to a folder that is removed on exit.
make_scratch() {
    scratch=$(mktemp -d)
    trap 'rm -rf "$scratch"' EXIT
}

# The path of the libslurm that a binary loads.
libslurm_of() {
    ldd "$1" | awk '$1 ~ /^libslurm\.so/ && $3 ~ /^\// { print $3; found = 1 } END { exit !found }' ||
        fail "$1 cannot load libslurm"
}

# 22.05 for a binary built for Slurm 22.05.8.
slurm_release_of() {
    [[ $("$1" --version) =~ Slurm\ ([0-9]+\.[0-9]+) ]] || fail "$1 names no Slurm release"
    echo "${BASH_REMATCH[1]}"
}

# 22.05 for a prefix that holds the headers of Slurm 22.05.8.
slurm_release_in() {
    local header=$1/include/slurm/slurm_version.h number
    number=$(awk '$2 == "SLURM_VERSION_NUMBER" { print $3 }' "$header" 2>/dev/null) ||
        fail "$1 is not the prefix of Slurm 22.05 or later: there is no $header"
    printf '%d.%02d\n' $((number >> 16)) $((number >> 8 & 255))
}

# The libslurm.so under a prefix.
libslurm_in() {
    local library
    for library in "$1"/{lib/"$(cc -print-multiarch)",lib64,lib}/libslurm.so; do
        [[ ! -e $library ]] || { echo "$library" && return; }
    done
    fail "there is no libslurm.so under $1"
}

# "22.05, 24.11" for the staged files of a universal package, and nothing for any others.
universal_releases() {
    [[ -d $1/usr/lib/slurm-exporter ]] || return 0
    (cd "$1/usr/lib/slurm-exporter" && echo * | sed 's/ /, /g')
}

# The Debian package that holds a file, by either of its names under a merged /usr.
deb_owner() {
    local file
    file=$(realpath "$1")
    { dpkg-query --search "$file" || dpkg-query --search "${file#/usr}"; } 2>/dev/null | cut -d: -f1
}

print_spec() {
    echo "%global exporter_version $version"
    cat packaging/rpm/slurm-exporter.spec.in
    cat <<END

%changelog
* $(LC_ALL=C date -ud "@$SOURCE_DATE_EPOCH" '+%a %b %d %Y') $packager - %{version}-%{release}
- Build for Slurm %{slurm_release}.
END
}
