#!/bin/bash
# Runs a static test binary in Linux on a Skylake-X that Bochs emulates, since QEMU has no AVX-512:
#
#	CGO_ENABLED=0 go test -exec "$PWD/internal/testkit/emulate/avx512.sh" ./cpu
#
# `make test-avx512` does that, and fetches the guest's kernel first. The guest has one core, 2 GiB and
# no network. It sees the package's and the module's testdata/, and the CLEAVE_* variables.
# CLEAVE_EMULATE_TIMEOUT limits the run, boot included, in seconds.
#
# Bochs 2.7 gets these wrong, so kernels must avoid them:
#   - a gather or scatter whose index is in Z16 to Z31 raises SIGILL;
#   - a masked VPMOVZX or VPMOVSX from memory faults on the lanes that are masked off;
#   - VPGATHERQD into a Y register leaves the upper half of the Z register as it was;
#   - VPCONFLICTD, and KSHIFTLW and KSHIFTRW by 15, give wrong results.
set -euo pipefail

here=$(dirname "$(realpath "$0")")
guest=$here/../../../.tools/guest
limit=${CLEAVE_EMULATE_TIMEOUT:-1800}

fail() {
	echo "avx512.sh: $*" >&2
	exit 1
}

[[ $# -gt 0 ]] || fail "usage: avx512.sh TEST-BINARY [ARGUMENT...]"
[[ -f $guest/vmlinuz ]] || fail "no guest kernel: run make avx512-guest"

work=$(mktemp -d)
emulator=
trap '[[ -z $emulator ]] || { kill "$emulator"; wait; }; rm -rf "$work"' EXIT
trap 'exit 1' HUP INT QUIT TERM

# The guest's root file system.
module=$(dirname "$(go env GOMOD)")
package=$(realpath --relative-to="$module" .)
mkdir -p "$work"/root/{bin,dev,proc,sys,tmp,"src/$package"} "$work/cd"
cp "$guest/busybox" "$work/root/bin/"
cp "$here/init.sh" "$work/root/init"
cp "$1" "$work/root/bin/test"
shift
for dir in . "$package"; do
	[[ ! -d $module/$dir/testdata ]] || cp -RLT "$module/$dir/testdata" "$work/root/src/$dir/testdata"
done

quote() { printf " '%s'" "${1//\'/\'\\\'\'}"; }
{
	printf 'cd%s && exec busybox env' "$(quote "/src/$package")"
	for name in "${!CLEAVE_@}"; do quote "$name=${!name}"; done
	for word in /bin/test "$@"; do quote "$word"; done
} >"$work/root/command"

cd "$work"
(cd root && find . | cpio --quiet -o -H newc -R 0:0) >cd/initrd

ips=100000000 # instructions to a second of the guest's clock
options=(
	console=ttyS0,115200 quiet
	# Bochs misreports the size of the compacted XSAVE area, and Linux would then turn AVX off.
	clearcpuid=xsaves,xsavec
	# The TSC counts instructions, whatever frequency CPUID states.
	tsc_early_khz=$((ips / 1000)) tsc=reliable
	# A reboot or a panic ends in a triple fault, which stops Bochs.
	reboot=t panic=-1
	# The rest saves time.
	acpi=off pci=off edd=off nokaslr mitigations=off cryptomgr.notests init_on_alloc=0 lsm=capability
	initcall_blacklist=trace_eval_init,tracer_init_tracefs,load_system_certificate_list,slab_sysfs_init
)
cp "$guest/vmlinuz" /usr/lib/ISOLINUX/isolinux.bin /usr/lib/syslinux/modules/bios/ldlinux.c32 cd/
echo "default vmlinuz initrd=initrd ${options[*]}" >cd/isolinux.cfg
genisoimage -quiet -o cd.iso -b isolinux.bin -no-emul-boot -boot-load-size 4 -boot-info-table cd

# Debian's build has no "nogui" display; "term" needs neither a window nor a socket.
cat >bochsrc <<END
cpu: model=corei7_skylake_x, ips=$ips, reset_on_triple_fault=0
memory: guest=2048, host=2048
romimage: file=/usr/share/bochs/BIOS-bochs-latest, options=fastboot
vgaromimage: file=/usr/share/vgabios/vgabios.bin
ata0-master: type=cdrom, path=cd.iso, status=inserted
boot: cdrom
com1: enabled=1, mode=file, dev=console
com2: enabled=1, mode=file, dev=output
display_library: term
sound: driver=dummy
speaker: enabled=0
log: /dev/null
panic: action=fatal
END
# It also starts in its debugger.
printf 'continue\nquit\n' >debugger
touch console output

# In the background, so that a signal to this script is handled at once. Bochs ignores SIGTERM.
TERM=dumb timeout --foreground -k 1 "$limit" bochs-bin -q -f bochsrc -rc debugger </dev/null >bochs.log 2>&1 &
emulator=$!
stopped=0
wait "$emulator" || stopped=$?
emulator=

cat output
status=$(sed -n 's/.*test exit status \([0-9]\+\).*/\1/p' console)
if [[ -z $status ]]; then
	tail -n 30 console bochs.log >&2
	[[ $stopped != 124 && $stopped != 137 ]] || fail "no result after $limit seconds"
	fail "the guest stopped without an exit status"
fi
# Only the kernel says why it killed a process.
((status <= 128)) || tail -n 30 console >&2
exit "$status"
