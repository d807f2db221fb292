// Connects the tokenizer to tokconform. Usage: adapter TOKENIZER.BIN
#include <inttypes.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

#include "tokenizer.h"

static void *allocate(size_t count, size_t size) {
    void *memory = calloc(count ? count : 1, size);
    if (!memory) fputs("out of memory\n", stderr), exit(1);
    return memory;
}

static void print_hex(const uint8_t *bytes, size_t size) {
    for (size_t i = 0; i < size; i++) {
        putchar("0123456789abcdef"[bytes[i] >> 4]);
        putchar("0123456789abcdef"[bytes[i] & 15]);
    }
}

static void encode(const Tokenizer *tokenizer, size_t size, bool special) {
    uint8_t *text = allocate(size, 1);
    uint32_t *ids = allocate(size, sizeof *ids);
    size_t got = 0, count = 0;
    while (got < size && scanf("%2" SCNx8, &text[got]) == 1) got++;
    bool ok = got == size && tokenizer_encode(tokenizer, text, size, special, ids, &count);
    fputs(ok ? "ok" : "error the text is unreadable or too long", stdout);
    for (size_t i = 0; i < count; i++) printf(" %" PRIu32, ids[i]);
    free(text), free(ids);
}

static void decode(const Tokenizer *tokenizer, size_t count, bool as_text) {
    uint64_t *ids = allocate(count, sizeof *ids);
    size_t known = 0, size = 0;
    while (known < count && scanf("%" SCNu64, &ids[known]) == 1 &&
           tokenizer_token(tokenizer, ids[known], &size))
        known++;
    fputs(known < count ? "error unknown ID" : count ? "ok " : "ok", stdout);

    TextStream stream = {0};
    uint8_t text[3 * (LONGEST_TOKEN + 1)];
    for (size_t i = 0; known == count && i < count; i++) {
        const uint8_t *token = tokenizer_token(tokenizer, ids[i], &size);
        if (as_text) print_hex(text, text_stream_feed(&stream, token, size, text));
        else print_hex(token, size);
    }
    print_hex(text, text_stream_flush(&stream, text));
    free(ids);
}

int main(int argc, char **argv) {
    const char *problem = "give the path of an llm.c tokenizer file";
    Tokenizer *tokenizer = argc == 2 ? tokenizer_load(argv[1], &problem) : NULL;
    if (!tokenizer) return fprintf(stderr, "adapter: %s\n", problem), 2;

    char number[32], op[64];
    puts("ready 1 encode encode_special decode decode_text decode_stream raw");
    for (size_t n; fflush(stdout) == 0 && scanf("%31s %63s %zu", number, op, &n) == 3;) {
        printf("%s ", number);
        if (!strcmp(op, "encode")) encode(tokenizer, n, false);
        else if (!strcmp(op, "encode_special")) encode(tokenizer, n, true);
        else if (!strcmp(op, "decode")) decode(tokenizer, n, false);
        else if (!strcmp(op, "decode_text")) decode(tokenizer, n, true);
        else if (!strcmp(op, "decode_stream")) decode(tokenizer, n, true);
        else fputs("unsupported", stdout);
        putchar('\n');
        for (int c = 0; c != '\n' && c != EOF;) c = getchar();
    }
    tokenizer_free(tokenizer);
}
