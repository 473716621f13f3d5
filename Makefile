# `make` builds build/quorumfs, and `make help` lists the other targets. Each folder of tests or
# tools adds its own in a rules.mk.

VERSION := 0.2.2

BUILD_PACKAGES := gcc libc6-dev pkg-config fuse3 libfuse3-dev libuv1-dev libxxhash-dev libssl-dev \
	libjansson-dev libsasl2-dev libsasl2-modules
TEST_PACKAGES := libcmocka-dev
LINT_PACKAGES := git clang-format clang-tidy shellcheck flake8
LIBRARIES := fuse3 libuv libxxhash openssl jansson libsasl2

# VARIANT=asan (with UBSan) and VARIANT=tsan build in folders of their own.
VARIANT :=
BUILD := build$(if $(VARIANT),/$(VARIANT))
CFLAGS ?= -O2 -g -D_FORTIFY_SOURCE=2 -fstack-protector-strong
FLAGS_asan := -O1 -U_FORTIFY_SOURCE -fsanitize=address,undefined -fno-sanitize-recover=all \
	-fno-omit-frame-pointer
FLAGS_tsan := -O1 -U_FORTIFY_SOURCE -fsanitize=thread
WARNINGS := -Wall -Wextra -Wshadow -Wconversion -Wformat=2 -Wstrict-prototypes -Wundef -Wvla \
	-Wmissing-prototypes -Wwrite-strings -Wpointer-arith $(if $(WERROR),-Werror)

# Expanded at first use, which is after the packages are installed.
once = $(eval $1 := $$(shell $2))$($1)
LIBRARY_FLAGS = $(call once,LIBRARY_FLAGS,pkg-config --cflags $(LIBRARIES) | sed 's/-I/-isystem /g')
LIBRARY_LINKS = $(call once,LIBRARY_LINKS,pkg-config --libs $(LIBRARIES))
SOURCE_FLAGS = -std=gnu11 -I. -D_GNU_SOURCE -D_FILE_OFFSET_BITS=64 -DFUSE_USE_VERSION=35 \
	-DQUORUMFS_VERSION=\"$(VERSION)\" $(LIBRARY_FLAGS)
COMPILE = $(CC) $(SOURCE_FLAGS) $(CPPFLAGS) $(WARNINGS) $(CFLAGS) $(FLAGS_$(VARIANT)) -pthread
LINK = $(CC) $(CFLAGS) $(FLAGS_$(VARIANT)) $(LDFLAGS) -pthread -Wl,--as-needed -o $@ $^ \
	$(LIBRARY_LINKS)

MAKEFLAGS += --no-print-directory
ifeq ($(MAKELEVEL),0)
MAKEFLAGS += -j$(shell nproc)
endif

sources_in = $(sort $(shell find $1 -name '*.c' 2>/dev/null))
objects_of = $(patsubst %.c,$(BUILD)/objects/%.o,$1)

# All of the product but main(), so that tests link just what they use.
ARCHIVE := $(BUILD)/libquorumfs.a
ARCHIVE_SOURCES := $(filter-out tools/cli/main.c,$(call sources_in,engine cluster fs tools/cli))

.PHONY: all packages test-packages test lint help clean
.SECONDARY:
.DELETE_ON_ERROR:

all: $(BUILD)/quorumfs ## build build/quorumfs

$(BUILD)/quorumfs: $(call objects_of,tools/cli/main.c) $(ARCHIVE)
	@echo "link $@"
	@$(LINK)

$(ARCHIVE): $(call objects_of,$(ARCHIVE_SOURCES))
	@rm -f $@
	@$(AR) rcs $@ $^

$(BUILD)/objects/%.o: %.c | packages
	@mkdir -p $(@D)
	@echo "compile $<"
	@$(COMPILE) -MMD -MP -c -o $@ $<

packages:
	@tools/dev/install-packages $(BUILD_PACKAGES)
	@CC='$(CC)' tools/dev/check-versions

# A rules.mk adds what it needs to TEST_PACKAGES, and its quick target to TEST_TARGETS.
TEST_TARGETS :=
include $(wildcard tests/*/rules.mk tools/*/rules.mk)

test-packages: packages
	@tools/dev/install-packages $(TEST_PACKAGES)

test: test-packages ## run every quick test
	@set -e; for target in $(TEST_TARGETS); do echo "== $$target"; $(MAKE) $$target; done

lint: test-packages ## check format and style, of FILES if given
	@tools/dev/install-packages $(LINT_PACKAGES)
	@TIDY_FLAGS='$(subst \",",$(SOURCE_FLAGS))' tools/dev/lint $(FILES)

help: ## list the targets
	@grep -hE '^[a-z-]+:.*## ' $(MAKEFILE_LIST) | sed -E 's/:.*## /\t/' | sort | expand -t 20

clean: ## remove what was built
	rm -rf build

-include $(shell find $(BUILD)/objects -name '*.d' 2>/dev/null)
