# Each tests/fuzz/*.c is a libFuzzer target; tests/fuzz/lib/fuzz.h says how to write one.

TEST_PACKAGES += clang libclang-rt-dev
FLAGS_fuzz := $(FLAGS_asan) -fsanitize=fuzzer-no-link

FUZZ_NAMES := $(basename $(notdir $(wildcard tests/fuzz/*.c)))
FUZZ_CHOSEN := $(foreach name,$(FUZZ_NAMES),$(if $(findstring $(or $(ONLY),$(name)),$(name)),$(name)))
FUZZ_PROGRAMS := $(FUZZ_NAMES:%=$(BUILD)/tests/fuzz/%)
FUZZ_HELPERS := $(call objects_of,$(call sources_in,tests/fuzz/lib) tests/sim/disk.c)
FUZZ_SECONDS := 300

# The archive comes again, for the objects that another rules.mk adds to a fuzzer.
$(FUZZ_PROGRAMS): $(BUILD)/%: $(BUILD)/objects/%.o $(FUZZ_HELPERS) $(ARCHIVE)
	@mkdir -p $(@D)
	@$(LINK) $(ARCHIVE) $(LIBRARY_LINKS) -fsanitize=fuzzer

.PHONY: test-fuzz fuzz run-fuzz $(FUZZ_NAMES:%=run-fuzz-%)
TEST_TARGETS += test-fuzz

test-fuzz: test-packages ## run each fuzzer for 2 s from a fixed seed; ONLY=text picks some
	@$(MAKE) run-fuzz VARIANT=fuzz CC=clang FUZZ_SECONDS=2 FUZZ_OPTIONS=-seed=1

fuzz: test-packages ## run each fuzzer for FUZZ_SECONDS (300); ONLY=text picks some
	@$(MAKE) run-fuzz VARIANT=fuzz CC=clang

run-fuzz: $(FUZZ_CHOSEN:%=run-fuzz-%)

$(FUZZ_NAMES:%=run-fuzz-%): run-fuzz-%: $(BUILD)/tests/fuzz/%
	@tests/fuzz/run $< -max_total_time=$(FUZZ_SECONDS) $(FUZZ_OPTIONS)
