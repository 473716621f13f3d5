# One user or client presses on a cluster, and bystanders must not notice. The tests run one at a
# time, since a delay that is due to another test would say nothing.

.PHONY: neighbours test-neighbours run-neighbours
TEST_TARGETS += test-neighbours

neighbours: ## each bad neighbour at ten times the usual size, against bystanders on three mounts
	@FULL=1 VERBOSE=1 $(MAKE) run-neighbours

test-neighbours: test-packages ## test that no user or client can hurt the rest
	@$(MAKE) run-neighbours

run-neighbours: $(BUILD)/quorumfs $(BUILD)/tests/load/crowd $(BUILD)/tests/lib/relay
	@JOBS=1 VARIANT=$(VARIANT) CROWD=$(abspath $(BUILD)/tests/load/crowd) \
		$(RUN_TESTS) $(wildcard tests/neighbours/*.sh)
