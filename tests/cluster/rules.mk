# What users are promised, checked from outside on three real mounts.

.PHONY: test-cluster test-cluster-full run-cluster
TEST_TARGETS += test-cluster
TEST_PACKAGES += libzookeeper-mt-dev

$(BUILD)/tests/cluster/one_filesystem: $(call objects_of,tests/cluster/one_filesystem.c) $(ARCHIVE)
	@mkdir -p $(@D)
	@$(LINK) -lzookeeper_mt

test-cluster: test-packages ## test three mounts, the subcommands and the recipes, under ASan and UBSan
	@$(MAKE) run-cluster VARIANT=asan

test-cluster-full: test-packages ## the same with full counts and time limits, on the release build
	@FULL=1 JOBS=1 $(MAKE) run-cluster run-everyday -j1

run-cluster: $(BUILD)/quorumfs $(BUILD)/tests/cluster/one_filesystem $(BUILD)/tests/lib/relay
	@$(RUN_TESTS) tests/cluster/*.sh
