CFLAGS ?= -O2
STRICT = -std=c11 -Wall -Wextra -Wpedantic -Wconversion

build/adapter: adapter.c tokenizer.c tokenizer.h build/unicode_classes.h
	$(CC) $(STRICT) $(CFLAGS) -Ibuild adapter.c tokenizer.c -o $@

build/unicode_classes.h:
	tokconform export gpt2 --as unicode-c --out $@

check: build/adapter
	tokconform check

clean:
	rm -rf build

.PHONY: check clean
