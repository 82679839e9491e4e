# Go tests on CPUs that this machine is not. `make emulators` installs what they need, on Debian.

# The command's tests start the built program, which qemu-user cannot do.
ARM64_PACKAGES ?= $(filter-out %/cmd/cleave,$(shell CGO_ENABLED=0 go list ./...))
AVX512_PACKAGES ?= ./cpu/... ./internal/testkit/conformance

emulator_debs := qemu-user bochs bochs-term bochsbios vgabios isolinux syslinux-common genisoimage cpio
guest := $(CURDIR)/.tools/guest

.PHONY: emulators avx512-guest test-arm64 test-avx512

# The isolinux and syslinux-common packages only hold files: neither touches this machine's boot.
emulators:
	@if [ "$$(dpkg-query -W -f '$${db:Status-Status}\n' $(emulator_debs) 2>/dev/null | grep -cx installed)" \
		!= $(words $(emulator_debs)) ]; then \
		apt-get update -qq && \
		DEBIAN_FRONTEND=noninteractive apt-get install -qq --no-install-recommends $(emulator_debs); \
	fi

test-arm64:
	$(if $(shell command -v qemu-aarch64),,$(error qemu-aarch64 is missing: run `make emulators` as root))
	GOARCH=arm64 CGO_ENABLED=0 go test $(slowed) -exec qemu-aarch64 $(TESTFLAGS) $(ARM64_PACKAGES)

# EMULATE_AVX512=1 emulates even where the CPU has AVX-512.
EMULATE_AVX512 ?= $(shell for f in f bw dq vl; do grep -qsw avx512$$f /proc/cpuinfo || echo 1; done)
avx512_exec := $(if $(EMULATE_AVX512),-exec "'$(CURDIR)/internal/testkit/emulate/avx512.sh'")

test-avx512: $(if $(avx512_exec),avx512-guest)
	CGO_ENABLED=0 CLEAVE_TEST_PATH=avx512 go test $(slowed) -count=1 $(avx512_exec) $(TESTFLAGS) $(AVX512_PACKAGES)

avx512-guest: $(guest)/vmlinuz
	$(if $(shell command -v bochs-bin),,$(error Bochs is missing: run `make emulators` as root))

# Unpacked, never installed. Debian drops superseded kernels, so the version cannot be pinned.
$(guest)/vmlinuz:
	rm -rf $(@D) && mkdir -p $(@D)/debs
	cd $(@D)/debs && apt-get download -qq busybox-static \
		$$(apt-cache depends linux-image-cloud-amd64 | awk '/Depends: linux-image/ { print $$2 }')
	cd $(@D)/debs && for deb in *.deb; do dpkg-deb -x $$deb . || exit; done
	find $(@D)/debs -type f -path '*/bin/busybox' -exec mv {} $(@D) \;
	mv $(@D)/debs/boot/vmlinuz-* $@
	rm -rf $(@D)/debs
