# shellcheck shell=bash
# Boots a kernel under QEMU's software emulation. Source this file after suite.sh.

# run_in_emulator KERNEL_DIRECTORY CLOCK_SOURCE CPU_COUNT COMMAND...
# COMMAND runs as root in the current directory, without a network. It sees this machine's files
# read-only, except $OUT/logs. Its exit status is the result.
run_in_emulator() {
    local kernel=$1 clock=$2 cpu_count=$3 image=$SCRATCH/initramfs status
    # Linux would distrust the TSC of several emulated CPUs, and an explicit source does not help.
    local -A parameters=([tsc]='tsc=reliable clocksource=tsc' [hpet]='tsc=unstable clocksource=hpet')
    need_packages qemu-system-x86 busybox-static || return

    mkdir -p "$image" "$OUT/logs" && cp -r "$kernel/modules" /bin/busybox "$image" &&
        install "$ROOT/tests/platforms/init" "$image/init" || return
    echo "$clock" >"$image/clock_source"
    echo "$OUT/logs" >"$image/log_directory"
    # Emulated programs are many times slower, and extra jobs would only compete for the real CPUs.
    echo "cd ${PWD@Q} && exec env $(printf '%q ' "PATH=$PATH" TMPDIR=/run JOBS=2 \
        "BUILD=$OUT" "TIMEOUT=$((4 * TIMEOUT))" "${@:4}")" >"$image/command"
    (cd "$image" && find . | busybox cpio -o -H newc >"$image.cpio" 2>/dev/null) || return

    # The serial ports are the console, COMMAND's output and its exit status.
    local share=security_model=none,multidevs=remap
    qemu-system-x86_64 -accel tcg -cpu max -smp "$cpu_count" -m 2G -nodefaults -display none \
        -no-reboot -kernel "$kernel/image" -initrd "$image.cpio" \
        -append "console=ttyS0 quiet panic=-1 maxcpus=1 mitigations=off ${parameters[$clock]}" \
        -serial "file:$SCRATCH/console" -serial stdio -serial "file:$SCRATCH/status" \
        -virtfs "local,mount_tag=root,path=/,readonly=on,$share" \
        -virtfs "local,mount_tag=logs,path=$OUT/logs,$share" </dev/null
    status=$(tr -dc 0-9 <"$SCRATCH/status")
    [[ $status ]] || exit_with_error "the guest stopped early: $(tail -n 20 "$SCRATCH/console")"
    return "$status"
}
