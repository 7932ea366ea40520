LIBRARY_SOURCES := $(RUNTIME_SOURCES) $(wildcard preload/*.c preload/patch/*.c preload/hooks/*.c)

# Bound at load, because lazy binding would use the program's stack and vector registers.
LINK_LIBRARY = $(CC) $(CFLAGS) -ffixed-r15 $(LDFLAGS) -shared -o $@ $(filter %.o,$^) \
	-Wl,-z,now,-z,relro,-z,noexecstack,-z,nodelete \
	-Wl,-soname,libvtshim.so,--version-script=preload/hidden.map

all: $(BUILD)/libvtshim.so

$(BUILD)/libvtshim.so: $(call objects_in,objects,$(LIBRARY_SOURCES)) preload/hidden.map
	$(LINK_LIBRARY)
