# Client mounts: their keys and links, and other folders' tests run on them.

CLIENT_SUITES = $(if $(FULL),tests/mount/*.sh tests/cluster/*.sh tests/everyday/*.sh,\
	tests/cluster/races.sh)

.PHONY: test-clients test-clients-full run-clients
TEST_TARGETS += test-clients

test-clients: test-packages ## test client mounts, under ASan and UBSan
	@$(MAKE) run-clients VARIANT=asan

test-clients-full: test-packages ## the same with every mount, cluster and everyday test
	@FULL=1 $(MAKE) run-clients

run-clients: $(BUILD)/quorumfs $(addprefix $(BUILD)/tests/,mount/probe \
		$(if $(FULL),everyday/differential cluster/one_filesystem lib/relay))
	@FULL= $(RUN_TESTS) tests/clients/*.sh
	@FULL= QUORUMFS=$(BUILD)/quorumfs tests/clients/run-suites $(CLIENT_SUITES)

$(BUILD)/tests/fuzz/client_mounts: $(call objects_of,tests/unit/clients/harness.c)
