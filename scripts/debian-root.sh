# shellcheck shell=bash
# Makes and enters Debian roots. Sourced by scripts/test-in-root and packaging/check.

# Outside the checkout, so that a fresh clone reuses the roots.
roots=${SLURM_LAB_ROOTS:-/var/cache/slurm-exporter-roots}

# become_root COMMAND...: runs the command again under sudo, unless we are root.
become_root() {
    ((EUID != 0)) || return 0
    local keep=SLURM_LAB_ROOTS,DEBIAN_MIRROR,HOST_RUST,HOST_CARGO_HOME
    exec sudo --preserve-env="$keep,http_proxy,https_proxy,no_proxy" "$@"
}

# install_on_host PACKAGE...
install_on_host() {
    local package missing=()
    for package; do
        [[ $(dpkg-query -Wf '${db:Status-Status}' "$package" 2>/dev/null) == installed ]] ||
            missing+=("$package")
    done
    ((${#missing[@]})) || return 0
    echo "Installing ${missing[*]}"
    apt-get update -qq || echo "Some package lists could not be updated" >&2
    DEBIAN_FRONTEND=noninteractive apt-get install -qq --no-install-recommends "${missing[@]}"
}

# make_root SUITE DIR: leaves a minimal system in DIR, and holds its lock until we exit.
make_root() {
    local suite=$1 root=$2 mirror proxy
    mkdir -p "$roots"
    exec 9>"$root.lock"
    flock --nonblock 9 || { echo "Waiting for another run in $root" && flock 9; }

    if [[ ! -d $root ]]; then
        install_on_host debootstrap debian-archive-keyring
        # shellcheck disable=SC2016 # apt expands this.
        mirror=${DEBIAN_MIRROR:-$(apt-get indextargets --format '$(REPO_URI)' 'Label: Debian' | sed -n 1p)}
        proxy=${http_proxy:-$(apt-config dump --format %v Acquire::http::Proxy)}
        echo "Making a Debian $suite root in $root"
        rm -rf --one-file-system "$root.partial"
        env ${proxy:+"http_proxy=$proxy"} unshare --mount \
            debootstrap --variant=minbase "$suite" "$root.partial" ${mirror:+"$mirror"} \
            >"$root.log" 2>&1 || { tail "$root.log" >&2 && return 1; }
        # Installing a package must not start its daemon.
        printf '#!/bin/sh\nexit 101\n' | install /dev/stdin "$root.partial/usr/sbin/policy-rc.d"
        echo force-unsafe-io >"$root.partial/etc/dpkg/dpkg.cfg.d/unsafe-io"
        mv "$root.partial" "$root"
    fi

    # The root reaches the network as the host does.
    cp --remove-destination /etc/hosts /etc/resolv.conf "$root/etc/"
    cp /etc/ssl/certs/ca-certificates.crt "$root/etc/host-certificates.crt"
    apt-config dump --no-empty Acquire::{http,https,Retries,Check-Valid-Until} \
        >"$root/etc/apt/apt.conf.d/90host"
}

# in_root DIR COMMAND...: its mounts and processes are private, and end with it.
# The Rust toolchain in $HOST_RUST, if any, comes first on its PATH.
in_root() {
    unshare --mount --pid --fork --kill-child \
        bash -euc "$(declare -f enter_root); enter_root \"\$@\"" in_root "$@"
}

enter_root() {
    mount --bind "$1" "$1"
    cd "$1" || return
    shift
    mount -t proc proc proc
    mount --rbind /sys sys
    mount --rbind /dev dev
    mount -t tmpfs tmpfs dev/shm
    if [[ -n ${HOST_RUST:-} ]]; then
        mkdir -p opt/rust
        mount --bind -o ro "$HOST_RUST" opt/rust
    fi
    # Unlike chroot, this lets the command make namespaces of its own.
    pivot_root . mnt
    umount --lazy /mnt

    local name passed=()
    for name in TERM CI RUST_BACKTRACE RUST_TEST_THREADS SLURM_LAB_PATIENCE http_proxy https_proxy no_proxy; do
        [[ -z ${!name:-} ]] || passed+=("$name=${!name}")
    done
    env --ignore-environment "${passed[@]}" HOME=/root LANG=C.UTF-8 DEBIAN_FRONTEND=noninteractive \
        PATH=/opt/rust/bin:/usr/local/bin:/usr/sbin:/usr/bin:/sbin:/bin \
        {SSL_CERT_FILE,CURL_CA_BUNDLE,NODE_EXTRA_CA_CERTS}=/etc/host-certificates.crt "$@"
    # Not the last command, so that this shell stays as process 1 and reaps orphans.
    exit
}
