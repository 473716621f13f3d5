# The ZooKeeper port, with real clients, and beside Apache ZooKeeper.

TEST_PACKAGES += zookeeper openjdk-17-jdk-headless libcurator-recipes-java libslf4j-java openssl \
	libzookeeper-mt-dev python3-kazoo python3-pure-sasl python3-pytest python3-mock \
	python3-gevent python3-eventlet python3-objgraph

ZK_BUILD := $(BUILD)/tests/zookeeper
ZK_PROGRAMS := $(ZK_BUILD)/differential/run $(ZK_BUILD)/drivers/c_client

$(ZK_BUILD)/differential/run: $(call objects_of,$(call sources_in,tests/zookeeper/differential)) \
		$(ARCHIVE)
	@mkdir -p $(@D)
	@$(LINK)

$(ZK_BUILD)/drivers/c_client: $(call objects_of,tests/zookeeper/drivers/c_client.c) $(ARCHIVE)
	@mkdir -p $(@D)
	@$(LINK) -lzookeeper_mt

$(BUILD)/tests/fuzz/client_protocol: \
	$(call objects_of,tests/unit/zk/stage.c tests/zookeeper/differential/script.c)

.PHONY: test-zookeeper test-zookeeper-full test-kazoo run-zookeeper
TEST_TARGETS += test-zookeeper

test-zookeeper: test-packages ## test the ZooKeeper port, under ASan and UBSan
	@$(MAKE) run-zookeeper VARIANT=asan

test-zookeeper-full: test-packages ## the same at full size, with the whole kazoo suite
	@FULL=1 $(MAKE) run-zookeeper

test-kazoo: test-packages $(BUILD)/quorumfs ## run the whole kazoo suite
	@FULL=1 VERBOSE=1 $(RUN_TESTS) tests/zookeeper/kazoo.sh

run-zookeeper: $(BUILD)/quorumfs $(ZK_PROGRAMS)
	@$(RUN_TESTS) tests/zookeeper/*.sh
