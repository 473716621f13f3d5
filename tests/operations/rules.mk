# Running the daemon: starting, configuring, growing, packaging.

TEST_PACKAGES += openssl python3 git man-db systemd e2fsprogs dpkg-dev binutils
TEST_TARGETS += test-operations
.PHONY: test-operations run-operations test-packaging

test-operations: test-packages ## test start-up, configuration and membership, under ASan and UBSan
	@$(MAKE) run-operations VARIANT=asan

run-operations: $(BUILD)/quorumfs
	@$(RUN_TESTS) tests/operations/*.sh

test-packaging: test-packages ## build a fresh clone, install it and its .deb in a sandbox, and use them
	@$(RUN_TESTS) tests/operations/slow/packaging.sh
