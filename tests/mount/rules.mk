# The filesystem's own promises, and the kernel behaviour that they rest on.

.PHONY: test-mount run-mount
TEST_TARGETS += test-mount
TEST_PACKAGES += dash busybox zsh mksh sudo perl python3 bsdutils

$(BUILD)/tests/mount/probe: $(call objects_of,tests/mount/probe.c) $(ARCHIVE)
	@mkdir -p $(@D)
	@$(LINK)

test-mount: test-packages ## test the filesystem on real mounts, under ASan and UBSan
	@$(MAKE) run-mount VARIANT=asan

run-mount: $(BUILD)/quorumfs $(BUILD)/tests/mount/probe
	@$(RUN_TESTS) tests/mount/*.sh
