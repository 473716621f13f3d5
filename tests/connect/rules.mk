# Mounts that are clients of Apache ZooKeeper and of a quorumfs cluster, and `quorumfs import`.

TEST_PACKAGES += zookeeper python3-kazoo

.PHONY: test-connect test-connect-full run-connect
TEST_TARGETS += test-connect

test-connect: test-packages ## test --connect and import, under ASan and UBSan
	@$(MAKE) run-connect VARIANT=asan

test-connect-full: test-packages ## the same with every mount test that applies, and 100,000 nodes
	@FULL=1 $(MAKE) run-connect

run-connect: $(BUILD)/quorumfs $(if $(FULL),$(addprefix $(BUILD)/tests/,mount/probe everyday/differential))
	@VERBOSE=1 $(RUN_TESTS) tests/connect/*.sh
