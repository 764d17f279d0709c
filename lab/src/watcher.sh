#!/bin/sh
# Makes a folder under $1 and prints its name. When standard input gives a line or ends, which
# it does however the owner dies, kills the folder's processes and removes it.
trap '' HUP INT PIPE QUIT TERM

dir=$(mktemp -d "$1/slurm-lab.XXXXXXXX") || exit
chmod 755 "$dir"
echo "$dir"
read -r _

members() {
    grep -lsxzF "SLURM_LAB_SANDBOX=$dir" /proc/[0-9]*/environ | cut -d/ -f3
    # Slurm's helpers overwrite their environment to set a title, and jobs get their own.
    grep -lsxE 'slurm(d|stepd|scriptd)' /proc/[0-9]*/comm | cut -d/ -f3 | while read -r pid; do
        case $(readlink "/proc/$pid/cwd")/ in
        "$dir"/*) family "$pid" ;;
        esac
    done
}

family() {
    echo "$1"
    grep -lsx "PPid:.$1" /proc/[0-9]*/status | cut -d/ -f3 | while read -r child; do
        family "$child"
    done
}

# A process shows no environment in the middle of an exec, so it takes two empty rounds.
empty=0
rounds=0
while [ $empty -lt 2 ] && [ $((rounds += 1)) -le 500 ]; do
    pids=$(members)
    empty=$((empty + 1))
    for pid in $pids; do
        kill -KILL "$pid"
        empty=0
    done
    sleep 0.02
done

# libfaketime leaves two files behind for each process that does not exit by itself.
if [ -e "$dir/clock" ]; then
    find /dev/shm -maxdepth 1 -name '*faketime_s*' -user "$(id -u)" -newer "$dir/hosts" |
        while read -r file; do
            grep -qsa . "/proc/${file##*_}/cmdline" || rm -f "$file"
        done
fi
rm -rf "$dir"
