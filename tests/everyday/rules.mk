# Everyday tools on the mount, and random system calls compared with tmpfs.

TEST_PACKAGES += vim nano perl rsync git tar zip unzip python3 patch python3-watchdog nodejs bsdutils

$(BUILD)/tests/everyday/differential: $(call objects_of,$(wildcard tests/everyday/*.c)) $(ARCHIVE)
	@mkdir -p $(@D)
	@$(LINK)

.PHONY: test-everyday run-everyday
TEST_TARGETS += test-everyday

test-everyday: test-packages ## test editors, git, rsync and the like on the mount, under ASan and UBSan
	@$(MAKE) run-everyday VARIANT=asan

run-everyday: $(BUILD)/quorumfs $(BUILD)/tests/everyday/differential
	@$(RUN_TESTS) tests/everyday/*.sh
