# Each tests/unit/**/test_*.c is one cmocka program. The other sources here are their shared helpers.

UNIT_SOURCES := $(call sources_in,tests/unit)
UNIT_MAINS := $(foreach file,$(UNIT_SOURCES),$(if $(filter test_%,$(notdir $(file))),$(file)))
UNIT_PROGRAMS := $(UNIT_MAINS:%.c=$(BUILD)/%)
UNIT_HELPERS := $(BUILD)/tests/unit/helpers.a

$(UNIT_HELPERS): $(call objects_of,$(filter-out $(UNIT_MAINS),$(UNIT_SOURCES)))
	@mkdir -p $(@D)
	@rm -f $@
	@$(AR) rcs $@ $^

$(UNIT_PROGRAMS): $(BUILD)/%: $(BUILD)/objects/%.o $(UNIT_HELPERS) $(ARCHIVE)
	@mkdir -p $(@D)
	@$(LINK) -lcmocka

.PHONY: test-unit run-unit
TEST_TARGETS += test-unit

test-unit: test-packages ## run the unit tests, under ASan and UBSan; ONLY=text picks programs
	@$(MAKE) run-unit VARIANT=asan

run-unit: $(foreach program,$(UNIT_PROGRAMS),$(if $(findstring $(or $(ONLY),/),$(program)),$(program)))
	$(if $^,,$(error no unit test is named like ONLY=$(ONLY)))
	@set -e; for program in $^; do $$program; done
