# vtshim-inspector: an ordinary program, and the only user of libunwind and libdw.

INSPECTOR_SOURCES := $(wildcard preload/inspector/*.c preload/inspector/*/*.c)
# Times and log destinations mean the same in options as in settings.
INSPECTOR_SOURCES += $(patsubst %,runtime/base/%.c,log settings text)
INSPECTOR_LIBRARIES = -lunwind-x86_64 -lunwind -ldw -lelf -ljansson -liberty

all: $(BUILD)/vtshim-inspector

$(BUILD)/vtshim-inspector: $(call objects_in,objects,$(INSPECTOR_SOURCES))
	$(CC) $(CFLAGS) $(LDFLAGS) -o $@ $^ $(INSPECTOR_LIBRARIES)
