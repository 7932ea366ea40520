# Makes plain `make` fail if the layers are broken.

all: $(BUILD)/layers-checked

$(BUILD)/layers-checked: $(call objects_in,objects,$(LIBRARY_SOURCES)) scripts/check-layers
	scripts/check-layers $(call objects_in,objects,$(RUNTIME_SOURCES))
	@touch $@
