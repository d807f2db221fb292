FC = gfortran
FFLAGS ?= -O2
STRICT = -std=f2018 -Wall -Wextra -Wpedantic
# Each module comes before the files that use it.
SOURCES = build/unicode_tables.f90 string_maps.f90 vocabularies.f90 tokenizer.f90 adapter.f90

build/adapter: $(SOURCES)
	$(FC) $(STRICT) $(FFLAGS) -Jbuild $(SOURCES) -o $@

build/unicode_tables.f90:
	tokconform export gpt2 --as unicode-fortran --out $@

check: build/adapter
	tokconform check

clean:
	rm -rf build

.PHONY: check clean
