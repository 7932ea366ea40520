# Builds glibc's thread tests against the installed libc. Run it with -k, in a directory that holds
# glibc's sources in source/: a test that needs more of glibc's private headers does not build.

MAKEFILE_DIRECTORY := $(dir $(lastword $(MAKEFILE_LIST)))
DIRECTORIES := source/nptl source/sysdeps/pthread
vpath %.c $(DIRECTORIES)
vpath %.cc $(DIRECTORIES)

# Private headers: those that stand alone, and those of which the tests need nothing.
LINKED_HEADERS := array_length dso_handle intprops libc-diag libc-pointer-arith
EMPTY_HEADERS := allocate_once atomic config descr elf/dl-tunables pthreadP pthreaddef \
	shlib-compat stackinfo
HEADERS := $(patsubst %,include/%.h,$(LINKED_HEADERS) $(EMPTY_HEADERS))
INSTALL_PATHS := $(shell grep -ohE '\w+_PATH\b' source/support/support_paths.c | sort -u)

FLAGS = -O1 -g1 -w -pthread -D_GNU_SOURCE -include $(MAKEFILE_DIRECTORY)prelude.h \
	$(INSTALL_PATHS:%=-D%='"."') \
	$(addprefix -I,include source source/support $(DIRECTORIES) source/sysdeps/unix/sysv/linux)
LINK = support.a -lm -rdynamic -Lbin -Wl,--disable-new-dtags,-rpath,$(CURDIR)/bin

list_names = $(sort $(basename $(notdir $(wildcard $1))))
SUPPORT := $(filter-out tst-% %-container links-% %time64 test-driver, \
	$(call list_names,source/support/*.c))
MODULES := $(call list_names,$(DIRECTORIES:=/tst-*mod*.c))
TESTS := $(filter-out $(MODULES) $(EXCLUDED), \
	$(call list_names,$(DIRECTORIES:=/tst-*.c) $(DIRECTORIES:=/tst-*.cc)))

.PHONY: all
all: $(MODULES:%=bin/%.so) $(TESTS:%=bin/%)

$(LINKED_HEADERS:%=include/%.h): include/%.h:
	install -D -m 644 source/$@ $@

$(EMPTY_HEADERS:%=include/%.h):
	install -D -m 644 /dev/null $@

bin objects:
	mkdir $@

# A test that needs a part of the support library that did not build fails to link.
objects/%.o: source/support/%.c | objects $(HEADERS)
	-$(CC) $(FLAGS) -c -o $@ $<

objects/support_wait_for_thread_exit.o: private FLAGS += -include stdlib.h

support.a: $(SUPPORT:%=objects/%.o)
	$(AR) rcs $@ objects/*.o

bin/%.so: %.c | bin $(HEADERS)
	$(CC) $(FLAGS) -shared -fPIC -o $@ $<

bin/%: %.c support.a | bin
	$(CC) $(FLAGS) -o $@ $< $(EXTRA) $(LINK)

bin/%: %.cc support.a | bin
	$(CXX) $(FLAGS) -o $@ $< $(EXTRA) $(LINK)

# What glibc's own makefiles add for single tests.
bin/tst-cancelx% bin/tst-cleanupx% bin/tst-oncex%: private FLAGS += -fexceptions
bin/tst-oncey%: private FLAGS += -fno-asynchronous-unwind-tables
bin/tst-cleanup2 bin/tst-cleanupx2: private FLAGS += -fno-builtin
bin/tst-cleanup4 bin/tst-cleanupx4: private EXTRA = source/nptl/$(@F)aux.c
bin/tst-fini1: bin/tst-fini1mod.so
bin/tst-_res1: bin/tst-_res1mod1.so bin/tst-_res1mod2.so
bin/tst-fini1 bin/tst-_res1: private EXTRA = \
	-Wl,--no-as-needed $(addprefix -l:,$(notdir $(filter %.so,$^)))

# tst-stack4 loads 400 modules, which must be different files.
all: bin/tst-stack4mod-19-19.so
bin/tst-stack4mod-19-19.so: bin/tst-stack4mod.so
	for i in $$(seq 0 19); do for j in $$(seq 0 19); do \
		cp $< bin/tst-stack4mod-$$i-$$j.so; done; done
