# The store's unit tests run on the simulated disk.
$(BUILD)/tests/unit/helpers.a: $(call objects_of,tests/sim/disk.c)
