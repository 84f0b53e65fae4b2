# Builds TARGET.fuzz in the current directory from the source tree at ROOT. tests/fuzz/run uses this
# instead of the main build, so that clang compiles only the parsers.
vpath %.c $(ROOT)
vpath %.cc $(ROOT)
FLAGS = -g -O1 -fsanitize=fuzzer-no-link,address,undefined -fno-sanitize-recover=all
CPPFLAGS = -D_GNU_SOURCE -I$(ROOT) -I$(ROOT)/daemon -MMD -MP
LIBS := $(shell pkg-config --libs jansson expat yaml-0.1 wcslib libisal gsl libxxhash) -lunistring

SOURCES := $(shell cd $(ROOT) && ls common/*.c common/*/*.c common/*/*.cc daemon/compute/*.c \
	daemon/table/*.c daemon/table/units/*.c daemon/table/read/*.c daemon/table/read/*/*.c \
	daemon/spn/circuit/*.c daemon/spn/formats/*.c daemon/spn/gaussian/*.c daemon/spn/inference/*.c \
	daemon/spn/query/*.c daemon/spn/query/marginal/*.c \
	daemon/table/text/*.c daemon/table/text/*/*.c | grep -Ev 'table/(.*/)?(fits|hdf5|sandbox|format)')
OBJECTS := $(addsuffix .o,$(basename $(SOURCES)))

%.fuzz: tests/fuzz/%.o parsers.a
	clang++-22 $(FLAGS) -fsanitize=fuzzer $^ $(LIBS) -o $@
parsers.a: $(OBJECTS)
	rm -f $@ && ar crT $@ $^
%.o: %.c
	mkdir -p $(@D) && clang-22 -std=gnu23 -fopenmp-simd -Wno-pass-failed $(CPPFLAGS) $(FLAGS) -c $< -o $@
%.o: %.cc
	mkdir -p $(@D) && clang++-22 -std=c++23 $(CPPFLAGS) $(FLAGS) -c $< -o $@

.SECONDARY:
-include $(shell find . -name '*.d')
