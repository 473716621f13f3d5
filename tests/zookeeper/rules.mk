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

.PHONY: test-zookeeper test-zookeeper-full test-kazoo run-zookeeper zookeeper-jars \
	test-newer-zookeeper test-solr
TEST_TARGETS += test-zookeeper

test-zookeeper: test-packages ## test the ZooKeeper port, under ASan and UBSan
	@$(MAKE) run-zookeeper VARIANT=asan

test-zookeeper-full: test-packages ## the same at full size, with the whole kazoo suite
	@FULL=1 $(MAKE) run-zookeeper

test-kazoo: test-packages $(BUILD)/quorumfs ## run the whole kazoo suite
	@FULL=1 VERBOSE=1 $(RUN_TESTS) tests/zookeeper/kazoo.sh

run-zookeeper: $(BUILD)/quorumfs $(ZK_PROGRAMS)
	@$(RUN_TESTS) tests/zookeeper/*.sh

# Debian has neither Solr nor ZooKeeper 3.9, but Solr holds that release's jars. SOLR_DIR and
# ZOOKEEPER_JARS name folders that are there already; otherwise Solr comes from conda-forge.
FETCHED_SOLR := $(abspath build/solr/libexec/apache-solr)
SOLR_DIR ?= $(FETCHED_SOLR)
NEWER_JARS := $(abspath $(or $(ZOOKEEPER_JARS),build/zookeeper-jars))

$(FETCHED_SOLR):
	micromamba create -q -y -p $(abspath build/solr) -c conda-forge --no-deps apache-solr=9.10.1

$(abspath build/zookeeper-jars): | $(SOLR_DIR)
	@tests/zookeeper/take-jars $(SOLR_DIR) $@

zookeeper-jars: $(NEWER_JARS) ## put ZooKeeper 3.9 in build/zookeeper-jars, for ZOOKEEPER_JARS

test-newer-zookeeper: test-packages $(BUILD)/quorumfs $(ZK_PROGRAMS) $(NEWER_JARS) ## compare with ZooKeeper 3.9
	@ZOOKEEPER_JARS=$(NEWER_JARS) $(RUN_TESTS) tests/zookeeper/apache.sh tests/connect/secured.sh

test-solr: test-packages $(BUILD)/quorumfs $(SOLR_DIR) ## run Solr on a cluster, and read its status page
	@tools/dev/install-packages curl
	@SOLR_DIR=$(abspath $(SOLR_DIR)) $(RUN_TESTS) tests/zookeeper/slow/solr.sh
