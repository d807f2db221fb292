// GPT-2's tokenizer, from llm.c's tokenizer file. Text is bytes with a size: it may hold NUL.
// A loaded tokenizer never changes, so threads may share it.
#ifndef TOKENIZER_H
#define TOKENIZER_H
#include <stdbool.h>
#include <stddef.h>
#include <stdint.h>

enum { LONGEST_TOKEN = 255 };

typedef struct Tokenizer Tokenizer;

// Returns NULL on failure, and says why in *problem.
Tokenizer *tokenizer_load(const char *path, const char **problem);
void tokenizer_free(Tokenizer *tokenizer);

// `ids` needs room for `size` IDs. With `special`, the end-of-text token is recognised.
// Ill-formed UTF-8 is encoded byte for byte. Fails if memory runs out, or from 4 GiB of text.
bool tokenizer_encode(const Tokenizer *tokenizer, const uint8_t *text, size_t size, bool special,
                      uint32_t *ids, size_t *count);

// A token's bytes, which may be part of a character, or NULL for an unknown ID.
const uint8_t *tokenizer_token(const Tokenizer *tokenizer, uint64_t id, size_t *size);

// Turns bytes into well-formed text as they arrive. Start from {0}.
typedef struct {
    uint8_t held[4]; // the beginning of a character
    size_t size;
} TextStream;

// Each returns how much it wrote to `out`: at most 3 * (size + 1) bytes, and 3.
size_t text_stream_feed(TextStream *stream, const uint8_t *bytes, size_t size, uint8_t *out);
size_t text_stream_flush(TextStream *stream, uint8_t *out);

#endif
