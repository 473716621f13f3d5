# Debian's stock kernel and a real systemd, in an emulated machine.

# What the guest needs to boot and to run the tests. What the package depends on is added.
GUEST_PACKAGES := systemd-sysv udev kmod dbus e2fsprogs procps iproute2 nftables jq inotify-tools \
	attr busybox python3 sudo make rsync vim strace
GUEST_DEB := $(BUILD)/quorumfs_$(VERSION)_amd64.deb

.PHONY: test-guest

test-guest: deb $(BUILD)/tests/mount/probe ## test the package and the mount under qemu; ONLY=regex
	@tools/dev/install-packages mmdebstrap qemu-system-x86 e2fsprogs systemd
	@tests/guest/make-image build/guest $(GUEST_PACKAGES) \
		$$(dpkg-deb --field $(GUEST_DEB) Depends | sed 's/([^)]*)//g; s/,//g')
	@tests/guest/run build/guest $(GUEST_DEB)
