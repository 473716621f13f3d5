# Benchmarks. Each run writes its raw figures, and a chart, to build/bench/.

BENCH_PACKAGES := zookeeper python3-kazoo
BENCH_PROGRAMS := $(BUILD)/bench/port_load $(BUILD)/bench/mount_load

$(BENCH_PROGRAMS): $(BUILD)/bench/%: $(call objects_of,tools/bench/%.c tools/bench/figures.c) $(ARCHIVE)
	@mkdir -p $(@D)
	@$(LINK)

.PHONY: bench bench-wide bench-tools

bench-tools: $(BUILD)/quorumfs $(BENCH_PROGRAMS) test-packages
	@tools/dev/install-packages $(BENCH_PACKAGES)

bench: bench-tools ## measure beside Apache ZooKeeper, briefly; FULL=1 for the published method
	@tools/bench/run side_by_side

bench-wide: bench-tools ## time other sizes, tools and commands; FULL=1 for the published sizes
	@tools/bench/run wide
