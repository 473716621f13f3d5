# Benchmarks. Each run writes its raw figures, and a chart, to build/bench/.

BENCH_PACKAGES := zookeeper python3-kazoo rsync time
BENCH_PROGRAMS := $(addprefix $(BUILD)/bench/,port_load mount_load empty_fs empty_server)

$(BENCH_PROGRAMS): $(BUILD)/bench/%: $(call objects_of,tools/bench/%.c tools/bench/figures.c) $(ARCHIVE)
	@mkdir -p $(@D)
	@$(LINK)

$(BUILD)/bench/slow_sync.so: tools/bench/slow_sync.c | packages
	@mkdir -p $(@D)
	@$(COMPILE) -shared -fPIC -o $@ $<

.PHONY: bench bench-wide bench-counts bench-tools

bench-tools: $(BUILD)/quorumfs $(BENCH_PROGRAMS) $(BUILD)/bench/slow_sync.so \
		$(BUILD)/tests/lib/relay test-packages
	@tools/dev/install-packages $(BENCH_PACKAGES)

bench: bench-tools ## measure beside Apache ZooKeeper; ONLY=regex picks rows, FULL=1 runs longer
	@tools/bench/run side_by_side

bench-wide: bench-tools ## time other sizes, tools and commands; ONLY=regex picks parts, FULL=1 runs longer
	@tools/bench/run wide

bench-counts: bench-tools ## count the log records and kernel requests of everyday commands
	@tools/bench/run counts
