#!/bin/busybox sh
# Process 1 in the guest of avx512.sh. The test writes to the second serial port, and its exit
# status goes to the kernel's console on the first, so that neither can be taken for the other.
set -e
export PATH=/bin HOME=/tmp

busybox mount -t devtmpfs dev /dev
busybox mount -t proc proc /proc
busybox mount -t sysfs sys /sys
busybox stty -F /dev/ttyS1 115200 raw

# Otherwise tests that skip a missing vector path would pass without running it.
busybox grep -qw avx512f /proc/cpuinfo || {
	echo "<0>the guest's kernel has turned AVX-512 off" >/dev/kmsg
	busybox reboot -f
}

status=0
busybox sh /command </dev/null >/dev/ttyS1 2>&1 || status=$?
echo "<0>test exit status $status" >/dev/kmsg
busybox reboot -f
